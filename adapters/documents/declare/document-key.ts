// A key's field in a document, and the BSON type that it is stored in.
import {
  invalidOption,
  isPaddedInText,
  KeyCodec,
  KeyflakeError,
  type KeyOptions,
  type KeySpec,
  type PropertyInfo,
} from '../../kit/index.js';
import { bsonOf } from '../patches/internals.js';
import type { Driver } from '../patches/table.js';

/** The options that MongoDB and Mongoose both take. */
export interface MongoKeyOptions extends KeyOptions {
  /** Lets the collection hold `_id`s of other types, for example while it moves off ObjectIds. */
  allowMixedIds?: boolean;
}

interface KeyPath {
  driver: Driver;
  entity: string;
  collection: string;
  /** From the top of the document. `$*` stands for any key of a map. */
  path: string[];
}

/** A field of a document or a subdocument that gets keys. */
export class DocumentKey extends KeyCodec {
  readonly info: PropertyInfo<never>;
  /** The BSON type of its values, with all integers as one. */
  readonly storedType: string;
  readonly allowsMixedIds: boolean;

  constructor(spec: KeySpec, { driver, entity, collection, path }: KeyPath, options: MongoKeyOptions) {
    const chosen = spec.as ?? (spec.type === 'integer' ? 'bigint' : 'string');
    const as = chosen === 'string' && isPaddedInText(spec) ? 'padded' : chosen;
    const Class = spec.as ? undefined : { uuid: driver.UUID, objectid: driver.ObjectId }[spec.type as string];
    super(spec, { as, wrap: Class && ((text) => new Class(text as string)) }, `${entity}.${path.at(-1)}`);
    const isText = !Class && (as === 'string' || as === 'padded');
    const [isId, isNested] = [path.at(-1) === '_id', path.length > 1];
    if (spec.kind === 'ticket' && spec.gapless)
      throw new KeyflakeError(
        'UNSUPPORTED',
        `${this.label} takes gapless numbers, and MongoDB has none. Use { kind: "ticket", strict: true }, which may leave gaps.`,
      );
    if (spec.scope.length > 0 && (isNested || isId))
      throw invalidOption(
        `The scope of ${this.label}`,
        spec.scope,
        'left out: only a top-level field other than _id has one',
      );
    this.storedType = isText ? 'string' : spec.type;
    this.allowsMixedIds = Boolean(options.allowMixedIds);
    const address = { entity, table: collection, column: path.join('.'), scope: [...spec.scope] };
    this.info = { ...this.form, ...address, key: spec, options, isId, isText, isUnindexed: isNested };
  }

  /** A key from the user, in the field's type. A string would otherwise match nothing. */
  cast(value: unknown): unknown {
    const type = typeOf(value);
    const isPlain = typeof value === 'string' || typeof value === 'number';
    if (value === undefined || value === null || (type === this.storedType && !isPlain)) return value;
    if (this.storedType === 'string' && value instanceof RegExp) return value;
    if (isPlain || type === this.spec.type)
      return this.format(this.parse(typeof value === 'object' ? bsonOf(value) : value));
    throw this.mismatch(`was given a value of type ${type ?? typeof value}. Give one of that type or none`);
  }

  /** Whether a value is this key's text in another letter case, as other writers may have stored it. */
  isInOtherCase(value: unknown): value is string {
    if (typeof value !== 'string' || this.storedType !== 'string' || !this.hasLetterCase) return false;
    const own = `${this.parse(value)}`;
    return own !== value && own.toLowerCase() === value.toLowerCase();
  }

  mismatch(problem: string): KeyflakeError {
    const { table, column } = this.info;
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
