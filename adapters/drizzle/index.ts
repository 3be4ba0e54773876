// The exports of keyflake/drizzle.
export type { PublicId } from '../kit/index.js';
export { asPublic } from './declare/as-public.js';
export { type KeyColumnOptions, mysqlKey, pgKey, sqliteKey } from './declare/columns.js';
export { type DrizzleKeys, keysOf, withKeys } from './with-keys.js';
