// The exports of keyflake/prisma.
export type { PublicId } from '../kit/index.js';
export { bigIntReplacer, type KeyChoice, type KeysStatus, type Public } from '../kit/index.js';
export type { PublicColumns, PublicInput } from './declare/public-columns.js';
export { keyflake, keysOf } from './extension.js';
export { guardClient } from './patches/guard.js';
export type { DriverAdapter } from './patches/internals.js';
export type { KeyflakeOptions, PrismaKeys } from './types.js';
