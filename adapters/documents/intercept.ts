import type {
  AggregationCursor,
  Collection,
  Db,
  DbOptions,
  Document,
  FindCursor,
  MongoClient,
} from 'mongodb';
import { onceFor, wrapMethod } from '../kit/index.js';
import { interceptBulkBuilder } from './bulk-builder.js';
import type { CollectionKeys } from './collection-keys.js';
import { castFilter, castPipeline } from './filters.js';
import { clientOf, type Driver } from './internals.js';
import { guardMerges } from './merges.js';
import { castingAggregationCursor, castingFindCursor, withBigInts } from './reads.js';
import { keysOfCollection, keysOfNamespace, noteDatabaseFactory, releaseLeases } from './registry.js';
import { keepTopologyCountersLong } from './server-errors.js';
import { type Write, writeWithKeys } from './writes.js';

type Args = [Document, Document, Document?];
type Original = (...args: Args) => unknown;

/**
 * The driver's own `pkFactory` is synchronous and misses upserts, so its write methods are wrapped.
 * They pass straight through for collections without keyflake keys.
 */
export function interceptDriver(driver: Driver): void {
  onceFor(driver.Collection, 'mongodb-intercept', () => {
    interceptCollections(driver);
    interceptClients(driver);
    guardMerges(driver);
    keepTopologyCountersLong(driver);
  });
}

function interceptCollections(driver: Driver): void {
  function intercept(
    names: string[],
    handle: (keys: CollectionKeys, args: Args, original: Original) => unknown,
  ) {
    for (const name of names) {
      wrapMethod<Collection, Args>(driver.Collection.prototype, name, (collection, args, original) => {
        const keys = keysOfCollection(driver, collection);
        return keys ? handle(keys, args, original) : original(...args);
      });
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
  // Deprecated, and so it may go.
  if ('count' in driver.Collection.prototype)
    intercept(['count'], async (keys, [filter, options], original) =>
      original(castFilter(keys, filter), options),
    );
  intercept(['distinct'], async (keys, [field, filter, options], original) =>
    original(field, castFilter(keys, filter), withBigInts(keys, options)),
  );
}

function interceptClients(driver: Driver): void {
  const { prototype } = driver.MongoClient;

  wrapMethod<MongoClient, [string?, DbOptions?], Db>(prototype, 'db', (client, args, original) => {
    const db = original(...args);
    noteDatabaseFactory(client, db.databaseName, args[1]?.pkFactory);
    return db;
  });

  wrapMethod<MongoClient>(prototype, 'close', async (client, args, original) => {
    await releaseLeases(client);
    return original(...args);
  });

  // The lease goes with the database, and would later be taken for a loss.
  wrapMethod<Db>(driver.Db.prototype, 'dropDatabase', async (db, args, original) => {
    await releaseLeases(clientOf(db), db.databaseName);
    return original(...args);
  });

  if (!('bulkWrite' in prototype)) return;
  wrapMethod<MongoClient, [(Write & { namespace: string })[], object?]>(
    prototype,
    'bulkWrite',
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
