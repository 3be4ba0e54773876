// Every private part of the MongoDB driver that the adapter uses.
import type * as mongodb from 'mongodb';
import { requirePart } from '../kit/index.js';

/** The copy of the driver in use; Mongoose may bring its own. */
export type Driver = Pick<
  typeof mongodb,
  'Collection' | 'Db' | 'Long' | 'MongoClient' | 'MongoServerError' | 'ObjectId' | 'UUID'
>;

const VERSIONS = 'mongodb 6 or later';

/** Public from version 6.20 on, as `collection.db.client`. */
export function clientOf(handle: mongodb.Collection | mongodb.Db): mongodb.MongoClient {
  return requirePart((handle as { client?: mongodb.MongoClient }).client, "a collection's client", VERSIONS);
}

export function pkFactoryOf(collection: mongodb.Collection): mongodb.PkFactory {
  return requirePart(
    (collection as { s?: { pkFactory: mongodb.PkFactory } }).s,
    "a collection's state",
    VERSIONS,
  ).pkFactory;
}

/** A document of an ODM may stand for its BSON value. */
export function bsonOf(value: unknown): { _bsontype?: string; sub_type?: number } {
  const held = (value as { toBSON?(): unknown } | undefined)?.toBSON?.() ?? value;
  return typeof held === 'object' && held !== null ? held : {};
}
