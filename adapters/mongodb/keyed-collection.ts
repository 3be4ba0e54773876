// The two ways to give documents keys: for one collection, or by a factory for many.
import * as driver from 'mongodb';
import {
  driverClient,
  FIELD_OPTIONS,
  type FieldChoices,
  flatShape,
  interceptDriver,
  keylessIn,
  keysOfShape,
  type MongoKeyOptions,
  madeKey,
  markFactory,
  registerCollection,
  specsOf,
} from '../documents/index.js';
import {
  type CommonChoice,
  checkKeyOptions,
  type IntegerGenerator,
  invalidOption,
  type KeyChoice,
  KeyflakeError,
  type TextGenerator,
} from '../kit/index.js';

/** The choices whose `_id` is a bigint, which a schema type need not declare. */
type BigIntChoice =
  | 'snowflake'
  | 'ticket'
  | IntegerGenerator
  | (Extract<KeyChoice, { kind: 'ticket' } | { generator: unknown }> & { as?: 'bigint' })
  | ({ kind: 'snowflake' } & CommonChoice & { as?: 'bigint' });

/** The type of `_id` for each way to name a generator. */
type IdOf<Choice> = Choice extends
  | { as: 'string' | 'padded' }
  | 'ulid'
  | { kind: 'ulid' | 'typeid' }
  | TextGenerator
  | { generator: TextGenerator }
  ? string
  : Choice extends { as: 'number' }
    ? number
    : Choice extends 'objectid' | { kind: 'objectid' }
      ? driver.ObjectId
      : Choice extends `uuid${string}` | { kind: `uuid${string}` }
        ? driver.UUID
        : bigint;

/** `_id` is optional when writing and present when reading. */
export type KeyedCollection<Schema extends driver.Document, Choice = 'snowflake'> = driver.Collection<
  { [Field in keyof Schema as Field extends '_id' ? never : Field]: Schema[Field] } & {
    _id?: '_id' extends keyof Schema
      ? string extends keyof Schema
        ? IdOf<Choice>
        : NonNullable<Schema['_id']>
      : IdOf<Choice>;
  }
>;

type CollectionOptions = MongoKeyOptions & FieldChoices;

/** A collection that keeps the driver's ObjectIds. `publicIds` hides them, and `fields` gives keys to other fields. */
export function keyedCollection<Schema extends driver.Document = driver.Document>(
  db: driver.Db,
  name: string,
  options: CollectionOptions & { id?: undefined },
): Promise<KeyedCollection<Schema, 'objectid'>>;
/**
 * A collection whose new documents all get their keys from the generators named. Integers read as bigint.
 *
 * @example
 * const orders = await keyedCollection<{ total: number }>(client.db(), 'orders', { id: 'snowflake' });
 */
export function keyedCollection<
  Schema extends driver.Document = driver.Document,
  const Choice extends KeyChoice = BigIntChoice,
>(
  db: driver.Db,
  name: string,
  options: CollectionOptions & {
    id?: Choice | (Schema extends { _id?: infer Id } ? (unknown extends Id ? never : KeyChoice) : never);
  },
): Promise<KeyedCollection<Schema, Choice>>;
export async function keyedCollection(
  db: driver.Db,
  name: string,
  options: CollectionOptions & { id?: KeyChoice },
): Promise<unknown> {
  if (typeof db?.collection !== 'function') throw invalidOption('db', db, 'a Db, from client.db()');
  if (typeof name !== 'string') throw invalidOption('name', name, "a collection's name");
  const specs = specsOf(checkKeyOptions(options, 'keyedCollection()', FIELD_OPTIONS));
  interceptDriver(driver);
  const hasBigInts = [...specs.values()].some(
    ({ type, as = 'bigint' }) => type === 'integer' && as === 'bigint',
  );
  const collection = db.collection(name, hasBigInts ? { useBigInt64: true } : {});
  const rules = { castsGiven: true, client: driverClient(driver, collection) };
  const registered = registerCollection(collection, flatShape(driver, name, specs, options), rules);
  await Promise.all([registered.checked(), registered.keys.lease()]);
  return collection;
}

/** For the `pkFactory` option of a client or a database. Unlike a plain factory, it also covers upserts. */
export function pkFactory(id: KeyChoice, given?: MongoKeyOptions): driver.PkFactory {
  const spec = madeKey(id, 'id');
  const options = checkKeyOptions(given, 'pkFactory()', ['allowMixedIds']);
  interceptDriver(driver);
  const cannotWait = () =>
    new KeyflakeError(
      'UNSUPPORTED',
      `createPk() cannot wait for the database that a ${spec.kind} key comes from. Insert through a collection of the "mongodb" package that keyflake loaded, or pass pkFactory the result of await leaseSnowflake().`,
    );
  // For a copy of the driver that is not ours, and so tells nothing of the collection.
  const refuse = () => Promise.reject(cannotWait());
  const entity = flatShape(driver, 'pkFactory', new Map([['_id', spec]]), options);
  const keys = keysOfShape(
    entity,
    { driver, client: {}, store: refuse },
    { collection: async () => undefined, checked: refuse },
  );
  return markFactory(spec, options, {
    createPk() {
      const document: driver.Document = {};
      if (!keys.tryFill(keylessIn(entity, document))) throw cannotWait();
      return document._id;
    },
  });
}
