export type { PublicId } from '../kit/index.js';
export { bigIntReplacer, type KeyChoice, type KeysStatus, type Public } from '../kit/index.js';
export { keyflake, keysOf } from './extension.js';
export { guardClient } from './guard.js';
export type { DriverAdapter } from './internals.js';
export type { PublicColumns, PublicInput } from './public-columns.js';
export type { KeyflakeOptions, PrismaKeys } from './types.js';
