// Which collections of a client have keys, from `keyedCollection`, a Mongoose model or a `pkFactory`.
import type { Collection, MongoClient, PkFactory } from 'mongodb';
import { KeyflakeError, type KeySpec, releaseWide } from '../kit/index.js';
import { mongoStore } from '../stores/index.js';
import { CollectionKeys, type CollectionRules } from './collection-keys.js';
import { DocumentKey, type MongoKeyOptions } from './declare/document-key.js';
import type { Shape } from './declare/shape.js';
import { clientOf, pkFactoryOf } from './patches/internals.js';
import type { Driver } from './patches/table.js';

interface Factory {
  spec: KeySpec;
  options: MongoKeyOptions;
}

/** What one client has been told about keys. Kept by namespace, so every handle to a collection agrees. */
interface ClientKeys {
  collections: Map<string, CollectionKeys>;
  byFactory: Map<Factory, Map<string, CollectionKeys>>;
  databaseFactories: Map<string, PkFactory>;
  /** By database, and by the client that the kit was told of: what gives its leases back. */
  closers: Map<string, Map<object, () => Promise<void>>>;
}

const { clients, factories } = releaseWide('mongodb-registry', () => ({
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

/** The shape of a collection whose keys are all at the top of its documents. */
export function flatShape(
  driver: Driver,
  name: string,
  specs: Map<string, KeySpec>,
  options: MongoKeyOptions,
): Shape {
  const keyOf = (field: string, spec: KeySpec) =>
    new DocumentKey(spec, { driver, entity: name, collection: name, path: [field] }, options);
  const keys = new Map([...specs].map(([field, spec]) => [field, keyOf(field, spec)]));
  const existingId = specs.get('_id')?.isExisting ? keys.get('_id') : undefined;
  if (existingId) keys.delete('_id');
  return { name, keys, existingId, children: new Map(), variants: [] };
}

/** Each database of a client has its own store, and can be dropped by itself. */
export function driverClient(driver: Driver, collection: Collection): CollectionRules['client'] {
  const client = clientOf(collection);
  const store = async () => mongoStore(client.db(collection.dbName));
  function shapeOf(given: unknown): Shape | undefined {
    const other = typeof given === 'string' ? client.db(collection.dbName).collection(given) : given;
    return other instanceof driver.Collection ? keysOfCollection(driver, other)?.shape : undefined;
  }
  return { driver, client: closersOf(collection), isClient: (other) => other === client, store, shapeOf };
}

/** Adds to what is known of the collection; where two say different things, the later wins. */
export function registerCollection(
  collection: Collection,
  shape: Shape,
  rules: CollectionRules,
): CollectionKeys {
  const { collections } = stateOf(clientOf(collection));
  const earlier = collections.get(collection.namespace)?.shape ?? shape;
  const [before, now] = [earlier.keys.get('_id'), shape.keys.get('_id')];
  if (before && now && before.storedType !== now.storedType && !now.allowsMixedIds) {
    throw new KeyflakeError(
      'KEY_TYPE_MISMATCH',
      `${collection.namespace} was opened with ${before.spec.kind} keys, and now with ${now.spec.kind} keys. Use one type of key, or set allowMixedIds.`,
    );
  }
  const merged = {
    ...shape,
    existingId: shape.existingId ?? earlier.existingId,
    keys: new Map([...earlier.keys, ...shape.keys]),
    children: new Map([...earlier.children, ...shape.children]),
  };
  const keys = newKeys(collection, merged, rules);
  collections.set(collection.namespace, keys);
  return keys;
}

/** All that are registered on the client of this one. */
export const knownCollections = (collection: Collection) => [
  ...stateOf(clientOf(collection)).collections.values(),
];

export function forgetCollection(collection: Collection): void {
  clients.get(clientOf(collection))?.collections.delete(collection.namespace);
}

/** Undefined for a collection that keyflake has nothing to do with. */
export function keysOfCollection(driver: Driver, collection: Collection): CollectionKeys | undefined {
  // A client's pkFactory reaches the store's own collections too.
  if (/^keyflake_(leases|counters)$/.test(collection.collectionName)) return undefined;
  const client = clientOf(collection);
  const { namespace } = collection;
  const registered = clients.get(client)?.collections.get(namespace);
  const factory = factories.get(pkFactoryOf(collection));
  if (!factory || registered?.shape.keys.has('_id')) return registered;
  const idShape = () =>
    flatShape(driver, collection.collectionName, new Map([['_id', factory.spec]]), factory.options);
  if (registered)
    return registerCollection(collection, { ...registered.shape, keys: idShape().keys }, registered.rules);
  const { byFactory } = stateOf(client);
  const known = byFactory.get(factory) ?? new Map<string, CollectionKeys>();
  const keys =
    known.get(namespace) ??
    newKeys(collection, idShape(), { castsGiven: false, client: driverClient(driver, collection) });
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
  return keysOfCollection(driver, client.db(database, { pkFactory }).collection(name.join('.')));
}

/** Those of one database, or all. */
export async function releaseLeases(client: MongoClient, database?: string): Promise<void> {
  const closing = [...(clients.get(client)?.closers ?? [])].filter(([name]) => (database ?? name) === name);
  await Promise.all(closing.flatMap(([, closers]) => [...closers.values()].map((close) => close())));
}

function newKeys(collection: Collection, shape: Shape, rules: CollectionRules): CollectionKeys {
  const made = new CollectionKeys(collection, shape, rules);
  closersOf(collection).set(rules.client.client, made.keys.close);
  return made;
}

function closersOf(collection: Collection) {
  const { closers } = stateOf(clientOf(collection));
  const ofDatabase = closers.get(collection.dbName) ?? new Map<object, () => Promise<void>>();
  closers.set(collection.dbName, ofDatabase);
  return ofDatabase;
}

function stateOf(client: MongoClient): ClientKeys {
  const state = clients.get(client) ?? {
    collections: new Map(),
    byFactory: new Map(),
    databaseFactories: new Map(),
    closers: new Map(),
  };
  clients.set(client, state);
  return state;
}
