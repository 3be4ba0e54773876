export type { PublicId } from '../kit/index.js';
export type { KyselyKeyOptions } from './table-map.js';
export { type KyselyKeys, keysOf, withKeys } from './with-keys.js';
