import type { Collection, MongoClient, PkFactory } from 'mongodb';
import { KeyflakeError } from '../../src/errors.js';
import { processWide } from '../../src/process-wide.js';
import type { KeySpec } from '../kit/key-spec.js';
import { keyringOf } from '../kit/keyring.js';
import { mongoStore } from '../stores/mongodb.js';
import { CollectionKeys, type Driver, type MongoKeyOptions } from './collection-keys.js';

interface Factory {
  spec: KeySpec;
  options: MongoKeyOptions;
}

/** What one client has been told about keys. Kept by namespace, so every handle to a collection agrees. */
interface ClientKeys {
  collections: Map<string, CollectionKeys>;
  byFactory: Map<Factory, Map<string, CollectionKeys>>;
  databaseFactories: Map<string, PkFactory>;
}

const { clients, factories } = processWide('mongodb-clients', () => ({
  clients: new WeakMap<MongoClient, ClientKeys>(),
  factories: new WeakMap<PkFactory, Factory>(),
}));

export function markFactory(spec: KeySpec, options: MongoKeyOptions, factory: PkFactory): PkFactory {
  factories.set(factory, { spec, options });
  return factory;
}

export function noteDatabaseFactory(
  client: MongoClient,
  database: string,
  factory: PkFactory | undefined,
): void {
  if (factory && factories.has(factory)) stateOf(client).databaseFactories.set(database, factory);
}

export function registerCollection(
  driver: Driver,
  collection: Collection,
  spec: KeySpec,
  options: MongoKeyOptions,
) {
  const { collections } = stateOf(clientOf(collection));
  const earlier = collections.get(collection.namespace)?.spec;
  if (earlier && earlier.type !== spec.type && !options.allowMixedIds) {
    throw new KeyflakeError(
      'KEY_TYPE_MISMATCH',
      `${collection.namespace} was opened with ${earlier.kind} keys, and now with ${spec.kind} keys. Use one type of key, or set allowMixedIds.`,
    );
  }
  const keys = newKeys(driver, collection, { spec, options }, true);
  collections.set(collection.namespace, keys);
  return keys;
}

/** Undefined for a collection that keyflake has nothing to do with. */
export function keysOf(driver: Driver, collection: Collection): CollectionKeys | undefined {
  const client = clientOf(collection);
  const { namespace } = collection;
  const registered = clients.get(client)?.collections.get(namespace);
  const factory = factories.get(Object(collection).s.pkFactory);
  if (registered || !factory) return registered;
  const { byFactory } = stateOf(client);
  const known = byFactory.get(factory) ?? new Map<string, CollectionKeys>();
  const keys = known.get(namespace) ?? newKeys(driver, collection, factory, false);
  byFactory.set(factory, known.set(namespace, keys));
  return keys;
}

export function keysOfNamespace(
  driver: Driver,
  client: MongoClient,
  namespace: string,
): CollectionKeys | undefined {
  const [database = '', ...name] = namespace.split('.');
  const pkFactory = clients.get(client)?.databaseFactories.get(database) ?? client.options.pkFactory;
  return keysOf(driver, client.db(database, { pkFactory }).collection(name.join('.')));
}

function newKeys(driver: Driver, collection: Collection, { spec, options }: Factory, castGiven: boolean) {
  const client = clientOf(collection);
  const { dbName: database } = collection;
  const openStore = async () => mongoStore(client.db(database));
  // Bulk builders and Mongoose defaults cannot wait for a new lease.
  const keyring = keyringOf({ owner: client, database, openStore, staysLeased: true }, options);
  const { allowMixedIds = false } = options;
  return new CollectionKeys(driver, collection, keyring, spec, { allowMixedIds, castGiven });
}

function stateOf(client: MongoClient): ClientKeys {
  const state = clients.get(client) ?? {
    collections: new Map(),
    byFactory: new Map(),
    databaseFactories: new Map(),
  };
  clients.set(client, state);
  return state;
}

function clientOf(collection: Collection): MongoClient {
  return Object(collection).client;
}
