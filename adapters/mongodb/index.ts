export type { KeyChoice, KeysStatus, Public } from '../kit/index.js';
export type { DocumentKeys } from './document-keys.js';
export { type KeyedCollection, keyedCollection, pkFactory } from './keyed-collection.js';
export { type CollectionKeysOptions, keysOf } from './keys-of.js';
export type { MongoKeyOptions } from './mongo-field.js';
