export type { PublicId } from '../kit/index.js';
export { bigIntReplacer, type KeyChoice, type KeysStatus, type Public } from '../kit/index.js';
export { keyflake, keysOf } from './extension.js';
export type { DriverAdapter } from './internals.js';
export type { KeyflakeOptions, PrismaKeys } from './types.js';
