export type { KeyChoice, KeysStatus, Public } from '../kit/index.js';
export type { DocumentKeys } from '../mongodb/document-keys.js';
export { keysOf } from './keys-of.js';
export { type KeyflakePluginOptions, keyflake } from './plugin.js';
