// All that keyflake patches in the MongoDB driver, for Mongoose too. A collection with no keys passes straight through.
import type * as mongodb from 'mongodb';
import { type PartOf, PatchTable } from '../../patching/patch-table.js';

/** The copy of the driver in use; Mongoose may bring its own. */
export type Driver = Pick<
  typeof mongodb,
  | 'AggregationCursor'
  | 'Collection'
  | 'Db'
  | 'FindCursor'
  | 'Long'
  | 'MongoClient'
  | 'MongoServerError'
  | 'ObjectId'
  | 'OrderedBulkOperation'
  | 'UUID'
>;

const MISSES_UPSERTS = '`pkFactory` cannot wait for a lease, and misses upserts.';
const CASTS = 'A key that is given as text would match nothing.';
const MERGES = '`$merge` and `$out` would store documents with no key.';

export const PATCHES = new PatchTable('mongodb 6 or later', [
  {
    owner: 'Collection',
    parts: [
      'insertOne',
      'insertMany',
      'updateOne',
      'updateMany',
      'replaceOne',
      'findOneAndUpdate',
      'findOneAndReplace',
      'bulkWrite',
      'initializeOrderedBulkOp',
      'initializeUnorderedBulkOp',
    ],
    reason: MISSES_UPSERTS,
  },
  {
    owner: 'Collection',
    parts: [
      'find',
      'findOne',
      'countDocuments',
      'distinct',
      'deleteOne',
      'deleteMany',
      'findOneAndDelete',
      'aggregate',
    ],
    reason: CASTS,
  },
  {
    owner: 'Collection',
    parts: ['count'],
    reason: CASTS,
    onlyIn: 'versions that still have this deprecated call',
  },
  { owner: 'Collection', parts: ['watch'], reason: 'A 64-bit key is read as a bigint.' },
  { owner: 'FindCursor', parts: ['filter'], reason: CASTS },
  { owner: 'AggregationCursor', parts: ['match'], reason: CASTS },
  { owner: 'AggregationCursor', parts: ['out'], reason: MERGES },
  { owner: 'AggregationCursor', parts: ['addStage'], reason: MERGES, onlyIn: 'later versions of 6' },
  { owner: 'Db', parts: ['aggregate'], reason: MERGES },
  { owner: 'Db', parts: ['dropDatabase'], reason: 'The lease is given back first.' },
  { owner: 'MongoClient', parts: ['close'], reason: 'The lease is given back first.' },
  { owner: 'MongoClient', parts: ['db'], reason: "It tells which databases have keyflake's `pkFactory`." },
  { owner: 'MongoClient', parts: ['bulkWrite'], reason: MISSES_UPSERTS, onlyIn: 'later versions of 6' },
  { owner: 'BulkOperation', parts: ['insert', 'find', 'execute'], reason: MISSES_UPSERTS },
  {
    owner: 'FindOperators',
    parts: ['upsert', 'update', 'updateOne', 'replaceOne'],
    reason: MISSES_UPSERTS,
    isCheckedAtUse: true,
  },
  {
    owner: 'CollectionHandle',
    parts: ['client', 's'],
    reason: "They hold a collection's client and its `pkFactory`.",
    isUnchanged: true,
    isCheckedAtUse: true,
  },
  {
    owner: 'MongoServerError',
    parts: ['topologyVersion'],
    reason: 'Under `useBigInt64`, a "not primary" error ends the process. A setter is added.',
    isCheckedAtUse: true,
  },
]);

/** The public calls that only some versions have. Where one is absent, no program can use it to pass keyflake by. */
export function optionalCalls(driver: Driver): PartOf<typeof PATCHES>[] {
  const calls: PartOf<typeof PATCHES>[] = [];
  if ('count' in driver.Collection.prototype) calls.push('Collection.count');
  if ('addStage' in driver.AggregationCursor.prototype) calls.push('AggregationCursor.addStage');
  if ('MongoClientBulkWriteError' in driver) calls.push('MongoClient.bulkWrite');
  return calls;
}

export const ownersIn = (driver: Driver) => ({
  AggregationCursor: driver.AggregationCursor.prototype,
  BulkOperation: driver.OrderedBulkOperation.prototype,
  Collection: driver.Collection.prototype,
  Db: driver.Db.prototype,
  FindCursor: driver.FindCursor.prototype,
  MongoClient: driver.MongoClient.prototype,
});
