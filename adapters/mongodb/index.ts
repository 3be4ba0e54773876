// The exports of keyflake/mongodb. Most of the adapter is in documents/, which Mongoose shares.
export type { DocumentKeys, MongoKeyOptions } from '../documents/index.js';
export type { KeyChoice, KeysStatus, Public } from '../kit/index.js';
export { type KeyedCollection, keyedCollection, pkFactory } from './keyed-collection.js';
export { type CollectionKeysOptions, keysOf } from './keys-of.js';
