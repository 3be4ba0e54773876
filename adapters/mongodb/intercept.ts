import type { Collection, Db, DbOptions, Document, MongoClient } from 'mongodb';
import { processWide } from '../../src/process-wide.js';
import { closeKeyrings } from '../kit/keyring.js';
import { wrapMethod } from '../kit/wrap-method.js';
import { interceptBulkBuilder } from './bulk-builder.js';
import type { CollectionKeys, Driver } from './collection-keys.js';
import { castFilter } from './filters.js';
import { keysOf, keysOfNamespace, noteDatabaseFactory } from './registry.js';
import { keepTopologyCountersLong } from './server-errors.js';
import { keyWrites, type Write } from './writes.js';

type Args = [Document, Document, Document?];
type Original = (...args: Args) => unknown;

const intercepted = processWide('mongodb-intercepted', () => new WeakSet<object>());

/**
 * The driver's own `pkFactory` is synchronous and misses upserts, so its write methods are wrapped.
 * They pass straight through for collections without keyflake keys.
 */
export function interceptDriver(driver: Driver): void {
  if (intercepted.has(driver.Collection)) return;
  intercepted.add(driver.Collection);
  interceptCollections(driver);
  interceptClients(driver);
  keepTopologyCountersLong(driver);
}

function interceptCollections(driver: Driver): void {
  function intercept(
    names: string[],
    handle: (keys: CollectionKeys, args: Args, original: Original) => unknown,
  ) {
    for (const name of names) {
      wrapMethod<Collection, Args>(driver.Collection.prototype, name, (collection, args, original) => {
        const keys = keysOf(driver, collection);
        return keys ? handle(keys, args, original) : original(...args);
      });
    }
  }

  const change =
    (part: 'update' | 'replacement') =>
    async (keys: CollectionKeys, [filter, body, options]: Args, original: Original) => {
      const write = { filter, [part]: body, upsert: options?.upsert };
      await keyWrites(keys, [write]);
      return original(write.filter, write[part], options);
    };

  intercept(['insertOne'], async (keys, args, original) => {
    await keyWrites(keys, [{ document: args[0] }]);
    return original(...args);
  });
  intercept(['updateOne', 'updateMany', 'findOneAndUpdate'], change('update'));
  intercept(['replaceOne', 'findOneAndReplace'], change('replacement'));
  intercept(['insertMany'], async (keys, args, original) => {
    if (Array.isArray(args[0]))
      await keyWrites(
        keys,
        args[0].map((document) => ({ document })),
      );
    return original(...args);
  });
  intercept(['bulkWrite'], async (keys, [operations, options], original) => {
    if (!Array.isArray(operations)) return original(operations, options);
    const writes: Write[] = [];
    const copies = operations.map((operation) => {
      const [name = ''] = Object.keys(Object(operation));
      const write =
        name === 'insertOne'
          ? { document: operation[name]?.document ?? operation[name] }
          : { ...operation?.[name] };
      writes.push(write);
      return { [name]: write };
    });
    await keyWrites(keys, writes);
    return original(copies, options);
  });
  intercept(['initializeOrderedBulkOp', 'initializeUnorderedBulkOp'], (keys, args, original) =>
    interceptBulkBuilder(keys, original(...args) as object),
  );
  intercept(['find'], (keys, [filter, options], original) => original(castFilter(keys, filter), options));
  intercept(
    ['findOne', 'countDocuments', 'deleteOne', 'deleteMany', 'findOneAndDelete'],
    async (keys, [filter, options], original) => original(castFilter(keys, filter), options),
  );
  intercept(['distinct'], async (keys, [field, filter, options], original) =>
    original(field, castFilter(keys, filter), options),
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
    await closeKeyrings(client);
    return original(...args);
  });

  if (!('bulkWrite' in prototype)) return;
  wrapMethod<MongoClient, [(Write & { namespace: string })[], object?]>(
    prototype,
    'bulkWrite',
    async (client, [models, options], original) => {
      const copies = models.map((model) => ({ ...model }));
      for (const namespace of new Set(copies.map((model) => model.namespace))) {
        const keys = keysOfNamespace(driver, client, namespace);
        if (keys)
          await keyWrites(
            keys,
            copies.filter((model) => model.namespace === namespace),
          );
      }
      return original(copies, options);
    },
  );
}
