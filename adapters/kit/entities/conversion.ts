// What one call of toPublic or fromPublic knows, and what it does with a value whose place it does not know.

import { KeyflakeError } from '../../../src/errors.js';
import { invalidOption } from '../../../src/input/options.js';
import { warn } from '../../../src/warn.js';
import type { KeyField } from '../keys/field.js';
import { UUID } from '../sources/scope.js';
import { type KeyedEntity, type Property, placeOf } from './entity.js';
import { codecOf, isShownAsIs, type PublicIdSettings, settingsOf } from './public-codec.js';

/** By a name at any depth: the entity whose rows or ids are there, or false for a value that is no key. */
export type Places<Entity> = Record<string, Entity | boolean>;

/** All the entities of a client. */
export interface Surroundings {
  settings?: PublicIdSettings;
  entities(): KeyedEntity[];
  /** The entity that an object is a row of, where its class says so. */
  entityOfRow?(row: object): KeyedEntity | undefined;
}

const ID_NAME = /(^|[_.])ids?$|[a-z](Id|ID)s?$/;
/** By its last word, in snake case: `total_count` is an amount, and `account` is not. */
const AMOUNT_NAME = /(^|_)(count|total|sum|limit|offset|pages?|size|take|skip|length)$|^(first|last|__v)$/;
const inSnakeCase = (name: string) => name.replace(/(?<=[a-z])[A-Z]/g, '_$&').toLowerCase();
/** Snowflakes have at least this many digits, and few other integers do. */
const LARGE_INTEGER = /^\d{16,19}$/;
const SPELLINGS: Record<string, RegExp> = {
  uuid: UUID,
  objectid: /^[\da-f]{24}$/i,
  ulid: /^[0-7][\da-hjkmnp-tv-z]{25}$/i,
  typeid: /^[a-z_]*[0-7][\da-hjkmnp-tv-z]{25}$/,
};

export const isJsonValue = (value: unknown) => typeof value === 'string' || typeof value === 'number';

export class Conversion {
  readonly settings?: PublicIdSettings;
  readonly isStrict: boolean;
  private readonly named = new Map<string, Property>();
  private hiddenKeys?: { fields: KeyField[]; spellings: RegExp[]; areSmall: boolean };

  constructor(
    readonly around: Surroundings,
    places: Places<unknown> | undefined,
    entityOf: (name: unknown) => KeyedEntity,
  ) {
    if (places !== undefined && (typeof places !== 'object' || places === null))
      throw invalidOption('The places', places, 'an object such as { nextCursor: Invoice }');
    this.settings = around.settings;
    this.isStrict = typeof places?.strict === 'boolean' ? places.strict : Boolean(around.settings?.strict);
    for (const [name, place] of Object.entries(places ?? {}))
      this.named.set(name, place === false || name === 'strict' ? NO_KEY : placeOf(entityOf(place)));
  }

  /** What the caller has said of a name. */
  placeNamed(name: string): Property | undefined {
    return this.named.get(name);
  }

  /** For a value under a name that is no property or, if `isDeclared`, one that is not known to hold keys. */
  checkUnplaced(where: string, value: unknown, isDeclared: boolean): void {
    if (this.mightBeKey(where.slice(where.lastIndexOf('.') + 1), value, isDeclared)) this.doubt(where);
  }

  /** A public id under such a name would go on to the database as it is. */
  checkUnplacedInput(where: string, value: unknown, isDeclared: boolean): void {
    const isPublicId = (field: KeyField) =>
      (settingsOf(field) ?? this.settings) &&
      codecOf(field, this.settings).tryDecodeAll([value])[0] !== undefined;
    const mightBe = !isDeclared && typeof value === 'string' && /[\w-]{22}$/.test(value.slice(-22));
    if (mightBe && this.keys().fields.some(isPublicId)) this.doubt(where);
    else this.checkUnplaced(where, value, isDeclared);
  }

  private doubt(where: string): void {
    if (this.isStrict) throw unplaced(where);
    warn(`${unplaced(where).message} Until then it is left as it is.`);
  }

  private mightBeKey(name: string, value: unknown, isDeclared: boolean): boolean {
    if (value === null || value === undefined || typeof value === 'boolean' || value instanceof Date)
      return false;
    // What people type may look like anything, and must not make a response fail.
    if (isDeclared && isJsonValue(value) && !ID_NAME.test(name)) return false;
    const { spellings, areSmall } = this.keys();
    const text = value instanceof Uint8Array ? '' : String(value);
    if (text.length > 100) return false;
    if (spellings.some((pattern) => pattern.test(text))) return true;
    if (value instanceof Uint8Array) return !isDeclared && [12, 16].includes(value.length);
    // A ticket looks like any other integer, so only a name can speak for it or against it.
    return (
      areSmall &&
      /^\d+$/.test(text) &&
      (isDeclared ? ID_NAME.test(name) : !AMOUNT_NAME.test(inSnakeCase(name)))
    );
  }

  /** The keys that are to be hidden. */
  private keys() {
    if (this.hiddenKeys) return this.hiddenKeys;
    const all = this.around.entities().flatMap(({ keys }) => [...keys.values()]);
    const fields = all.filter((field) => !isShownAsIs(field) && field.spec.type !== 'text');
    const types = [...new Set(fields.map(({ spec }) => spec.type))];
    this.hiddenKeys = {
      fields,
      spellings: types.map((type) => SPELLINGS[type] ?? LARGE_INTEGER),
      areSmall: fields.some(
        ({ spec, facts }) => spec.type === 'integer' && (spec.kind !== 'snowflake' || facts.as === 'number'),
      ),
    };
    return this.hiddenKeys;
  }
}

/** The place of what the caller has said to be no key. */
export const NO_KEY: Property = {};

export function unplaced(where: string): KeyflakeError {
  const name = where.slice(where.lastIndexOf('.') + 1);
  return new KeyflakeError(
    'UNSUPPORTED',
    `${where} might hold a key, and its entity is not known. Name that in the last argument, as { ${name}: <entity> }, or give { ${name}: false } if it holds none.`,
  );
}
