import * as driver from 'mongodb';
import { KeyflakeError } from '../../src/errors.js';
import { type KeyChoice, keySpec } from '../kit/key-spec.js';
import { localKey } from '../kit/keyring.js';
import { type MongoKeyOptions, toBson } from './collection-keys.js';
import { interceptDriver } from './intercept.js';
import { markFactory, registerCollection } from './registry.js';

export type { MongoKeyOptions };

type IntegerChoice = Exclude<KeyChoice, 'objectid' | `uuid${string}`>;

/** The type of `_id` for each way to name a generator. */
type IdOf<Choice> = Choice extends 'objectid'
  ? driver.ObjectId
  : Choice extends `uuid${string}`
    ? driver.UUID
    : bigint;

/** A collection whose new documents all get their `_id` from one generator. Integers read as bigint. */
export async function keyedCollection<
  Schema extends driver.Document = driver.Document,
  const Choice extends KeyChoice = IntegerChoice,
>(
  db: driver.Db,
  name: string,
  options: MongoKeyOptions & {
    id: Choice | (Schema extends { _id?: infer Id } ? (unknown extends Id ? never : KeyChoice) : never);
  },
): Promise<KeyedCollection<Schema, Choice>> {
  interceptDriver(driver);
  const spec = keySpec(options?.id, 'id');
  const collection = db.collection(name, spec.type === 'integer' ? { useBigInt64: true } : {});
  await registerCollection(driver, collection, spec, options).open();
  return collection as unknown as KeyedCollection<Schema, Choice>;
}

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

/** For the `pkFactory` option of a client or a database. Unlike a plain factory, it also covers upserts. */
export function pkFactory(id: KeyChoice, options: MongoKeyOptions = {}): driver.PkFactory {
  interceptDriver(driver);
  const spec = keySpec(id, 'id');
  return markFactory(spec, options, {
    createPk() {
      const key = localKey(spec);
      if (key !== undefined) return toBson(driver, spec.type, key);
      throw new KeyflakeError(
        'UNSUPPORTED',
        `createPk() cannot wait for the database that a ${spec.kind} key comes from. Insert through a collection of the "mongodb" package that keyflake loaded, or pass pkFactory the result of await leaseSnowflake().`,
      );
    },
  });
}
