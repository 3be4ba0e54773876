import { KeyflakeError } from '../../../src/errors.js';
import { addTo } from '../groups.js';
import type { KeyField } from '../keys/field.js';
import type { Key } from '../keys/types.js';
import { idOf, type KeyedEntity, type Property } from './entity.js';
import { isPlain, isRecord, MAX_DEPTH, tooDeep, unresolved } from './map-keys.js';
import { codecOf, isShownAsIs, type PublicIdSettings } from './public-codec.js';

type NumberedId = 'id' | '_id';

/** What `toPublic` makes of a type. A number may be a key or not, which only its name can hint at. */
export type Public<T> = T extends bigint | { _bsontype: 'ObjectId' | 'Binary' | 'Long' }
  ? string
  : T extends Date | Uint8Array
    ? T
    : T extends readonly (infer Item)[]
      ? Public<Item>[]
      : T extends { toJSON(): infer Json }
        ? unknown extends Json
          ? unknown
          : PublicFields<Json>
        : T extends object
          ? PublicFields<T>
          : T;

type PublicFields<T> = {
  [Name in keyof T as T[Name] extends (...args: never[]) => unknown ? never : Name]: Name extends NumberedId
    ? string | Extract<T[Name], null | undefined>
    : Name extends `${string}Id`
      ? Public<T[Name]> | (T[Name] & (number | Uint8Array) extends never ? never : string)
      : Public<T[Name]>;
};

type Holder = Record<string | number, unknown>;

/** Copies a row or a list, and encodes the keys of each field in one go. */
export function toPublic(
  entity: KeyedEntity,
  value: unknown,
  settings: PublicIdSettings | undefined,
): unknown {
  const slots = new Map<KeyField, { holder: Holder; name: string | number; key: Key }[]>();
  const above = new Set<object>();
  /** A row that is reached twice is copied once, or shared rows could multiply without end. */
  const copies = new Map<Property, Map<object, unknown>>();
  const plainData: Property = {};

  function put(
    holder: Holder,
    name: string | number,
    property: Property,
    given: unknown,
    where: string,
  ): void {
    const { key, holder: codec = key } = property;
    let value = typeof given === 'bigint' ? `${given}` : given;
    if (given !== null && given !== undefined) {
      if (property.isUnresolved) throw unresolved(where);
      if (holdsMore(property, given)) value = copy(property, given, where);
      else if (key && codec && !isShownAsIs(key))
        addTo(slots, key, { holder, name, key: keyIn(codec, given) });
    }
    // Defined, since a name in a Json value may be __proto__.
    Object.defineProperty(holder, name, { value, enumerable: true, writable: true, configurable: true });
  }

  function copy(property: Property, source: object, where: string): unknown {
    if (above.has(source)) throw cycle(where);
    if (above.size > MAX_DEPTH) throw tooDeep(entity.name);
    const known = copies.get(property) ?? new Map<object, unknown>();
    copies.set(property, known);
    if (known.has(source)) return known.get(source);
    above.add(source);
    const json = asJson(source);
    const hasEntries = Array.isArray(json) || isRecord(json) || json instanceof Map;
    const result = hasEntries ? copyEntries(property, json, where) : json;
    // Serializers go by a row's class to leave fields out.
    if (json === source && isRecord(source)) Object.setPrototypeOf(result, Object.getPrototypeOf(source));
    above.delete(source);
    known.set(source, result);
    return result;
  }

  function copyEntries(property: Property, source: object, where: string): unknown {
    const holder = (Array.isArray(source) ? [] : {}) as Holder;
    const { entity: owner } = property;
    for (const [name, each] of source instanceof Map ? source : Object.entries(source)) {
      if (Array.isArray(source)) put(holder, name, property, each, where);
      // A name that is no property, such as `items` in a page, is looked through.
      else if (owner && name !== '_count')
        put(holder, name, propertyOf(owner, name), each, `${owner.name}.${name}`);
      else put(holder, name, plainData, each, where);
    }
    return holder;
  }

  const properties = new Map<KeyedEntity, Map<string, Property>>();
  function propertyOf(owner: KeyedEntity, name: string): Property {
    const known = properties.get(owner) ?? new Map<string, Property>();
    const property = known.get(name) ?? owner.property(name) ?? { entity: owner };
    properties.set(owner, known.set(name, property));
    return property;
  }

  const root: Holder = {};
  put(root, 'value', { entity, key: idOf(entity) }, value, entity.name);
  for (const [field, waiting] of slots) {
    const texts = codecOf(field, settings).encodeAll(waiting.map(({ key }) => key));
    waiting.forEach(({ holder, name }, index) => {
      holder[name] = texts[index];
    });
  }
  return root.value;
}

/** A list, a row or other data, as against one value. An instance is a key only where keys have a class of their own. */
function holdsMore({ key, entity }: Property, value: unknown): value is object {
  if (Array.isArray(value) || isPlain(value) || value instanceof Map) return true;
  return isRecord(value) && (entity !== undefined || !key?.facts.unwrap);
}

function keyIn(codec: KeyField, value: unknown): Key {
  return codec.parse(codec.facts.unwrap ? codec.facts.unwrap(value) : value);
}

/** A class's toJSON may hide fields, as it would from JSON.stringify. */
function asJson(source: object): unknown {
  return !Array.isArray(source) && 'toJSON' in source && typeof source.toJSON === 'function'
    ? source.toJSON()
    : source;
}

function cycle(where: string): KeyflakeError {
  return new KeyflakeError(
    'INVALID_OPTION',
    `${where} leads back to a row that contains it, which JSON cannot hold. Leave that relation out.`,
  );
}
