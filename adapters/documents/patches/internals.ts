// The ways to read the MongoDB driver's private parts.

import type * as mongodb from 'mongodb';
import { PATCHES } from './table.js';

/** Public from version 6.20 on, as `collection.db.client`. */
export function clientOf(handle: mongodb.Collection | mongodb.Db): mongodb.MongoClient {
  return PATCHES.require((handle as { client?: mongodb.MongoClient }).client, 'CollectionHandle.client');
}

export function pkFactoryOf(collection: mongodb.Collection): mongodb.PkFactory {
  return PATCHES.require((collection as { s?: { pkFactory: mongodb.PkFactory } }).s, 'CollectionHandle.s')
    .pkFactory;
}

/** A document of an ODM may stand for its BSON value. */
export function bsonOf(value: unknown): { _bsontype?: string; sub_type?: number } {
  const held = (value as { toBSON?(): unknown } | undefined)?.toBSON?.() ?? value;
  return typeof held === 'object' && held !== null ? held : {};
}
