// The exports of keyflake/mongoose.
export type { DocumentKeys } from '../documents/index.js';
export type { KeyChoice, KeysStatus, Public } from '../kit/index.js';
export { type KeyflakePluginOptions, keyflake } from './declare/plugin.js';
export { keysOf } from './keys-of.js';
