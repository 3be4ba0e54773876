// Wraps the driver's collections and clients, so that every write gets its keys and every filter finds them.
import type {
  AggregationCursor,
  Collection,
  Db,
  DbOptions,
  Document,
  FindCursor,
  MongoClient,
} from 'mongodb';
import { onceFor } from '../../kit/index.js';
import type { CollectionKeys } from '../collection-keys.js';
import { castingAggregationCursor, castingFindCursor, withBigInts } from '../read/cursors.js';
import { castFilter, castPipeline } from '../read/filters.js';
import { keysOfCollection, keysOfNamespace, noteDatabaseFactory, releaseLeases } from '../registry.js';
import { interceptBulkBuilder } from '../write/bulk-builder.js';
import { guardMerges } from '../write/merges.js';
import { type Write, writeWithKeys } from '../write/writes.js';
import { clientOf } from './internals.js';
import { keepTopologyCountersLong } from './server-errors.js';
import type { Driver } from './table.js';
import { optionalCalls, ownersIn, PATCHES } from './table.js';

type CollectionMethod = Extract<(typeof PATCHES.rows)[number], { owner: 'Collection' }>['parts'][number];
type Args = [Document, Document, Document?];
type Original = (...args: Args) => unknown;

/** Checks the table of patches, and puts them on once for each copy of the driver. */
export function interceptDriver(driver: Driver): void {
  PATCHES.check(ownersIn(driver), optionalCalls(driver));
  onceFor(driver.Collection, 'mongodb-intercept', () => {
    interceptCollections(driver);
    interceptClients(driver);
    guardMerges(driver);
    keepTopologyCountersLong(driver);
  });
}

function interceptCollections(driver: Driver): void {
  function intercept(
    names: CollectionMethod[],
    handle: (keys: CollectionKeys, args: Args, original: Original) => unknown,
  ) {
    for (const name of names) {
      PATCHES.wrap<Collection, Args>(
        driver.Collection.prototype,
        `Collection.${name}`,
        (collection, args, original) => {
          const keys = keysOfCollection(driver, collection);
          return keys ? handle(keys, args, original) : original(...args);
        },
      );
    }
  }

  const change =
    (part: 'update' | 'replacement', reportsId: boolean) =>
    async (keys: CollectionKeys, [filter, body, options]: Args, original: Original) => {
      const write = { filter, [part]: body, upsert: options?.upsert };
      const exact = reportsId && write.upsert ? withBigInts(keys, options) : options;
      return writeWithKeys(keys, [write], () => original(write.filter, write[part], exact));
    };

  intercept(['insertOne'], (keys, args, original) =>
    writeWithKeys(keys, [{ document: args[0] }], () => original(...args)),
  );
  intercept(['updateOne', 'updateMany'], change('update', true));
  intercept(['findOneAndUpdate'], change('update', false));
  intercept(['replaceOne'], change('replacement', true));
  intercept(['findOneAndReplace'], change('replacement', false));
  intercept(['insertMany'], async (keys, args, original) => {
    const writes = Array.isArray(args[0]) ? args[0].map((document) => ({ document })) : [];
    return writeWithKeys(keys, writes, () => original(...args));
  });
  intercept(['bulkWrite'], async (keys, [operations, options], original) => {
    if (!Array.isArray(operations)) return original(operations, options);
    const writes: Write[] = [];
    const copies = operations.map((operation) => {
      const [name = ''] = Object.keys(operation ?? {});
      const write =
        name === 'insertOne'
          ? { document: operation[name]?.document ?? operation[name] }
          : { ...operation?.[name] };
      writes.push(write);
      return { [name]: write };
    });
    return writeWithKeys(keys, writes, () => original(copies, withBigInts(keys, options) as Document));
  });
  intercept(['initializeOrderedBulkOp', 'initializeUnorderedBulkOp'], (keys, args, original) =>
    interceptBulkBuilder(keys, original(...args) as object),
  );
  intercept(['find'], (keys, [filter, options], original) =>
    castingFindCursor(keys, original(castFilter(keys, filter), options) as FindCursor),
  );
  intercept(['aggregate'], (keys, [stages, options], original) => {
    const cursor = original(castPipeline(keys, stages as Document[]), withBigInts(keys, options) as Document);
    return castingAggregationCursor(keys, cursor as AggregationCursor);
  });
  intercept(['watch'], (keys, [stages, options], original) =>
    Array.isArray(stages ?? [])
      ? original(stages, withBigInts(keys, options) as Document)
      : original([], withBigInts(keys, stages) as Document),
  );
  intercept(
    ['findOne', 'countDocuments', 'deleteOne', 'deleteMany', 'findOneAndDelete'],
    async (keys, [filter, options], original) => original(castFilter(keys, filter), options),
  );
  if (optionalCalls(driver).includes('Collection.count'))
    intercept(['count'], async (keys, [filter, options], original) =>
      original(castFilter(keys, filter), options),
    );
  intercept(['distinct'], async (keys, [field, filter, options], original) =>
    original(field, castFilter(keys, filter), withBigInts(keys, options)),
  );
}

function interceptClients(driver: Driver): void {
  const { prototype } = driver.MongoClient;

  PATCHES.wrap<MongoClient, [string?, DbOptions?], Db>(
    prototype,
    'MongoClient.db',
    (client, args, original) => {
      const db = original(...args);
      noteDatabaseFactory(client, db.databaseName, args[1]?.pkFactory);
      return db;
    },
  );

  PATCHES.wrap<MongoClient>(prototype, 'MongoClient.close', async (client, args, original) => {
    await releaseLeases(client);
    return original(...args);
  });

  // The lease goes with the database, and would later be taken for a loss.
  PATCHES.wrap<Db>(driver.Db.prototype, 'Db.dropDatabase', async (db, args, original) => {
    await releaseLeases(clientOf(db), db.databaseName);
    return original(...args);
  });

  if (!optionalCalls(driver).includes('MongoClient.bulkWrite')) return;
  PATCHES.wrap<MongoClient, [(Write & { namespace: string })[], object?]>(
    prototype,
    'MongoClient.bulkWrite',
    async (client, [models, options], original) => {
      const copies = models.map((model) => ({ ...model }));
      let send = () => original(copies, options);
      for (const namespace of new Set(copies.map((model) => model.namespace))) {
        const [keys, rest] = [keysOfNamespace(driver, client, namespace), send];
        const writes = copies.filter((model) => model.namespace === namespace);
        if (keys) send = () => writeWithKeys(keys, writes, rest);
      }
      return send();
    },
  );
}
