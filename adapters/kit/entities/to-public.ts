import { KeyflakeError } from '../../../src/errors.js';
import { addTo } from '../../../src/groups.js';
import type { KeyField } from '../keys/field.js';
import type { Key } from '../keys/types.js';
import { type Conversion, isJsonValue, NO_KEY, unplaced } from './conversion.js';
import { type KeyedEntity, type Property, placeOf } from './entity.js';
import { hasKeyOf, isRowOf } from './envelopes.js';
import { isPlain, isRecord, MAX_DEPTH, tooDeep, unresolved } from './map-keys.js';
import { codecOf, isShownAsIs } from './public-codec.js';

type Holder = Record<string | number, unknown>;

/** What a value is. With `under`, it is in no property of `entity` but under that name, and may or may not hold its rows. */
interface Place extends Property {
  under?: string;
  /** It is inside a row, and so is no list or page of them. */
  isInRow?: boolean;
}

const PLAIN_DATA: Place = {};

/** Copies a row or a list, and encodes the keys of each field in one go. */
export function toPublic(entity: KeyedEntity, value: unknown, conversion: Conversion): unknown {
  const slots = new Map<KeyField, { holder: Holder; name: string | number; key: Key }[]>();
  const above = new Set<object>();
  /** A row that is reached twice is copied once, or shared rows could multiply without end. */
  const copies = new Map<Place, Map<object, unknown>>();
  const unknownPlaces = new Map<KeyedEntity, Map<string, Place>>();
  const verdicts = new Map<string, boolean>();

  function put(holder: Holder, name: string | number, place: Place, given: unknown, where: string): void {
    const { key, holder: codec = key } = place;
    let value = typeof given === 'bigint' ? `${given}` : given;
    if (given !== null && given !== undefined) {
      if (place.isUnresolved) throw unresolved(where);
      if (holdsMore(place, given)) value = copy(place, given, where);
      else if (!key) check(place, given, where);
      else if (!isShownAsIs(key))
        addTo(slots, key, { holder, name, key: keyIn(key, codec as KeyField, given, conversion) });
    }
    // Defined, since a name in a Json value may be __proto__.
    Object.defineProperty(holder, name, { value, enumerable: true, writable: true, configurable: true });
  }

  function check(place: Place, given: unknown, where: string): void {
    // A Json value is the user's own. But MongoDB cannot tell one from a list of documents.
    const isInJson = place === PLAIN_DATA && isJsonValue(given) && !where.endsWith('._id');
    if (place !== NO_KEY && !isInJson) conversion.checkUnplaced(where, given, !place.entity);
  }

  function copy(place: Place, source: object, where: string): unknown {
    if (above.has(source)) throw cycle(where);
    if (above.size > MAX_DEPTH) throw tooDeep(entity.name);
    const known = copies.get(place) ?? new Map<object, unknown>();
    copies.set(place, known);
    if (known.has(source)) return known.get(source);
    above.add(source);
    const json = asJson(source);
    let result = json;
    if (Array.isArray(json)) result = copyItems(place, json, where);
    else if (isRecord(json) || json instanceof Map) result = copyFields(place, source, json, where);
    else if (!place.key) check(place, json, where);
    // Serializers go by a row's class to leave fields out.
    if (json === source && isRecord(source)) Object.setPrototypeOf(result, Object.getPrototypeOf(source));
    above.delete(source);
    known.set(source, result);
    return result;
  }

  function copyItems(place: Place, items: unknown[], where: string): unknown {
    const holder = [] as unknown as Holder;
    // `[rows, count]` is no list of keys.
    const isCounted = items.length === 2 && Array.isArray(items[0]) && typeof items[1] === 'number';
    for (const [at, each] of items.entries())
      put(holder, at, isCounted && at === 1 ? NO_KEY : place, each, where);
    return holder;
  }

  function copyFields(place: Place, source: object, json: object, where: string): unknown {
    const holder: Holder = {};
    const entries: [string, unknown][] = json instanceof Map ? [...json] : Object.entries(json);
    const names = entries.map(([name]) => `${name}`);
    const owner = place === NO_KEY ? undefined : ownerOf(place, source, names, where);
    const isInRow = place.isInRow || (owner !== undefined && hasKeyOf(owner, names));
    for (const [name, each] of entries) {
      const named = place === NO_KEY || name === '_count' ? NO_KEY : conversion.placeNamed(name);
      const context = owner ?? place.entity;
      const own =
        named ?? owner?.property(`${name}`) ?? (context ? unknownPlace(context, name, isInRow) : PLAIN_DATA);
      put(holder, name, own, each, `${owner?.name ?? where}.${name}`);
    }
    return holder;
  }

  /** The entity that an object is a row of. Undefined for one that only holds other things. */
  function ownerOf({ entity: expected, under, isInRow }: Place, row: object, names: string[], where: string) {
    const byClass = isPlain(row) ? undefined : conversion.around.entityOfRow?.(row);
    if (byClass || !expected || under === undefined) return byClass ?? expected;
    const shape = JSON.stringify([expected.name, under, isInRow, names]);
    const isRow =
      verdicts.get(shape) ?? isRowOf(expected, { name: under, fields: names, isInRow }, conversion);
    verdicts.set(shape, isRow);
    // To leave its id raw would leak it, and to encrypt it might name another row.
    if (!isRow && hasKeyOf(expected, names)) throw unplaced(where);
    return isRow ? expected : undefined;
  }

  function unknownPlace(owner: KeyedEntity, under: string, isInRow: boolean): Place {
    const known = unknownPlaces.get(owner) ?? new Map<string, Place>();
    const place = known.get(`${isInRow} ${under}`) ?? { entity: owner, under, isInRow };
    unknownPlaces.set(owner, known.set(`${isInRow} ${under}`, place));
    return place;
  }

  const root: Holder = {};
  put(root, 'value', placeOf(entity), value, entity.name);
  for (const [field, waiting] of slots) {
    const texts = codecOf(field, conversion.settings).encodeAll(waiting.map(({ key }) => key));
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

/** A key that is declared public is so already, unless raw SQL has read it. */
function keyIn(key: KeyField, holder: KeyField, value: unknown, { settings }: Conversion): Key {
  if (key.spec.isPublic) return codecOf(key, settings).tryDecodeAll([value])[0] ?? holder.parse(value);
  return holder.parse(holder.facts.unwrap ? holder.facts.unwrap(value) : value);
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
