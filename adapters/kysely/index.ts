// The exports of keyflake/kysely.
export type { PublicId } from '../kit/index.js';
export type { KyselyKeyOptions } from './declare/table-map.js';
export { type KyselyKeys, keysOf, withKeys } from './with-keys.js';
