import {
  invalidOption,
  KeyField,
  type KeyForm,
  KeyflakeError,
  type KeyOptions,
  Keyring,
  type KeyringSource,
  type KeySpec,
} from '../kit/index.js';
import { bsonOf, type Driver } from './internals.js';

export interface MongoKeyOptions extends KeyOptions {
  /** Lets the collection hold `_id`s of other types, for example while it moves off ObjectIds. */
  allowMixedIds?: boolean;
}

export interface FieldPlace {
  driver: Driver;
  source: KeyringSource;
  entity: string;
  collection: string;
  /** From the top of the document. `$*` stands for any key of a map. */
  path: string[];
}

/** A field of a document or a subdocument that gets keys. */
export class MongoField extends KeyField {
  readonly keyring: Keyring;
  readonly path: string[];
  readonly driver: Driver;
  /** The BSON type of its values, with all integers as one. */
  readonly storedType: string;

  constructor(
    spec: KeySpec,
    place: FieldPlace,
    readonly options: MongoKeyOptions,
  ) {
    const { driver, path } = place;
    const as: KeyForm = spec.as ?? (spec.type === 'integer' ? 'bigint' : 'string');
    const Class = spec.as ? undefined : { uuid: driver.UUID, objectid: driver.ObjectId }[spec.type as string];
    const isText = !Class && (as === 'string' || as === 'padded');
    const property = path.at(-1) as string;
    super(spec, {
      entity: place.entity,
      property,
      table: place.collection,
      column: path.join('.'),
      isId: property === '_id',
      as,
      isText,
      isUnindexed: path.length > 1,
      wrap: Class && ((text) => new Class(text as string)),
    });
    if (this.isGapless)
      throw this.refuseGapless(
        'MongoDB has none. Use { kind: "ticket", strict: true }, which may leave gaps',
      );
    if (this.scope.length > 0 && (path.length > 1 || property === '_id'))
      throw invalidOption(
        `The scope of ${this.label}`,
        this.scope,
        'left out: only a top-level field other than _id has one',
      );
    this.path = path;
    this.driver = driver;
    this.storedType = isText ? 'string' : spec.type;
    // Bulk builders and Mongoose defaults cannot wait for a new lease.
    this.keyring = new Keyring([this], { ...place.source, staysLeased: true }, options);
  }

  /** A key from the user, in the field's type. A string would otherwise match nothing. */
  cast(value: unknown): unknown {
    const type = typeOf(value);
    const isSpelling = typeof value === 'string' || typeof value === 'number';
    if (value === undefined || value === null || (type === this.storedType && !isSpelling)) return value;
    if (this.storedType === 'string' && value instanceof RegExp) return value;
    if (isSpelling || type === this.spec.type)
      return this.format(this.parse(typeof value === 'object' ? bsonOf(value) : value));
    throw this.mismatch(`was given a value of type ${type ?? typeof value}. Give one of that type or none`);
  }

  mismatch(problem: string): KeyflakeError {
    const { table, column } = this.facts;
    return new KeyflakeError(
      'KEY_TYPE_MISMATCH',
      `${table}.${column} takes ${this.spec.type} keys, but ${problem}, or set allowMixedIds.`,
    );
  }
}

export function typeOf(id: unknown): string | undefined {
  if (typeof id === 'string') return 'string';
  const { _bsontype: bson, sub_type: subtype } = bsonOf(id);
  if (typeof id === 'bigint' || typeof id === 'number' || bson === 'Long' || bson === 'Int32')
    return 'integer';
  if (bson === 'Binary' && subtype === 4) return 'uuid';
  return bson === 'ObjectId' ? 'objectid' : bson;
}
