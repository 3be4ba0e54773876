import type * as mongodb from 'mongodb';
import { KeyflakeError, show } from '../../src/errors.js';
import type { KeySpec, KeyType } from '../kit/key-spec.js';
import { type Key, parseKey } from '../kit/key-value.js';
import type { KeyOptions, Keyring, KeyTarget } from '../kit/keyring.js';

/** The copy of the driver in use; Mongoose may bring its own. */
export type Driver = Pick<
  typeof mongodb,
  'Collection' | 'Long' | 'MongoClient' | 'MongoServerError' | 'ObjectId' | 'UUID'
>;

export interface MongoKeyOptions extends KeyOptions {
  /** Lets the collection hold `_id`s of other types, for example while it moves off ObjectIds. */
  allowMixedIds?: boolean;
}

export function toBson(driver: Driver, type: KeyType, key: Key): unknown {
  if (type === 'integer') return key;
  return type === 'uuid' ? new driver.UUID(key as string) : new driver.ObjectId(key as string);
}

/** Reads a string or a number as a key of the type, and leaves any other value alone. */
export function parseIfPlain(driver: Driver, type: KeyType, value: unknown): unknown {
  const isPlain = typeof value === 'string' || typeof value === 'number';
  return isPlain ? toBson(driver, type, parseKey(type, value)) : value;
}

function typeOf(id: unknown): KeyType | undefined {
  const { _bsontype: bson, sub_type: subtype } = Object(Object(id).toBSON?.() ?? id);
  if (typeof id === 'bigint' || typeof id === 'number' || bson === 'Long' || bson === 'Int32')
    return 'integer';
  if (bson === 'Binary' && subtype === 4) return 'uuid';
  return bson === 'ObjectId' ? 'objectid' : undefined;
}

/** Makes and checks the `_id`s of one collection. */
export class CollectionKeys implements KeyTarget {
  readonly name: string;
  private storedTypesChecked: boolean;

  constructor(
    private readonly driver: Driver,
    private readonly collection: mongodb.Collection,
    private readonly keyring: Keyring,
    readonly spec: KeySpec,
    /** `castGiven` is off under a factory, which also covers collections that have ids of their own. */
    private readonly rules: { allowMixedIds: boolean; castGiven: boolean },
  ) {
    this.name = `${collection.collectionName}._id`;
    this.storedTypesChecked = rules.allowMixedIds;
  }

  /** Checks the stored ids and makes sure of the lease, so that `takeNow` has a snowflake to give. */
  async open(): Promise<void> {
    if (this.spec.kind === 'snowflake') await this.take(1);
    else if (!this.storedTypesChecked) await this.checkStoredTypes();
  }

  async take(count: number): Promise<unknown[]> {
    if (!this.storedTypesChecked) await this.checkStoredTypes();
    const largest = async () => ({ largest: await this.edgeId({ _id: { $gte: 0 } }, -1) });
    const keys = await this.keyring.take(this, count, largest);
    return this.spec.type === 'integer' ? keys : keys.map((key) => toBson(this.driver, this.spec.type, key));
  }

  takeNow(): unknown {
    const key = this.storedTypesChecked ? this.keyring.takeNow(this.spec) : undefined;
    return key === undefined ? undefined : toBson(this.driver, this.spec.type, key);
  }

  /** An `_id` from the user, in the collection's type. A string would otherwise match nothing. */
  cast(id: unknown): unknown {
    const { type } = this.spec;
    if (!this.rules.castGiven || this.rules.allowMixedIds || id === undefined || id === null) return id;
    const parsed = parseIfPlain(this.driver, type, id);
    if (typeOf(parsed) === type) return parsed;
    throw this.mixed(`was given ${show(id)} as an _id. Give one of that type or none`);
  }

  /** The index sorts by type first, so its two ends show every type but those in between. */
  private async checkStoredTypes(): Promise<void> {
    for (const id of await Promise.all([this.edgeId({}, 1), this.edgeId({}, -1)])) {
      if (id !== undefined && typeOf(id) !== this.spec.type) {
        throw this.mixed(
          `already holds a document whose _id is ${show(id)}. Choose the generator of that type`,
        );
      }
    }
    this.storedTypesChecked = true;
  }

  private async edgeId(filter: object, direction: 1 | -1): Promise<unknown> {
    const options = {
      projection: { _id: 1 },
      sort: { _id: direction },
      useBigInt64: true,
      readPreference: 'primary',
    } as const;
    return (await this.collection.findOne(filter, options))?._id;
  }

  private mixed(problem: string): KeyflakeError {
    return new KeyflakeError(
      'KEY_TYPE_MISMATCH',
      `${this.collection.namespace} takes ${this.spec.type} keys, but ${problem}, or set allowMixedIds.`,
    );
  }
}
