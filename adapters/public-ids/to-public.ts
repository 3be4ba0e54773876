// Copies a result, with every key as its public id. What happens to a value depends on its name and its type alone.
import { KeyflakeError } from '../../src/errors.js';
import { addTo } from '../../src/groups.js';
import type { KeyedEntity } from '../kit/declare/entity.js';
import type { KeyField } from '../kit/declare/field.js';
import type { Key } from '../kit/declare/key-types.js';
import type { Cells } from './column.js';
import type { Conversion } from './conversion.js';
import { isShownAsIs } from './names.js';
import { PLAIN_DATA, type Place } from './schema.js';
import { isPlain, isRecord, MAX_DEPTH, tooDeep } from './values.js';

/** Under a name that nothing knows. */
const UNKNOWN: Place = {};

/** Where a value stands, for messages. */
interface Spot {
  owner: string;
  name: string;
}

export function toPublic(entity: KeyedEntity, value: unknown, conversion: Conversion): unknown {
  const copier = new Copier(entity, conversion);
  const root: Cells = {};
  const place = conversion.checked(conversion.schema.placeOf(entity));
  copier.put(root, 'value', place, value, { owner: entity.name, name: entity.idProperty ?? 'id' });
  conversion.finish();
  copier.encodeKeys();
  return root.value;
}

class Copier {
  /** The keys of each field wait until the end, to be encoded in one call. */
  private readonly waiting = new Map<KeyField, { holder: Cells; name: string | number; key: Key }[]>();
  private readonly ancestors = new Set<object>();
  /** A row that is reached twice is copied once, or shared rows could multiply without end. */
  private readonly copies = new Map<Place, Map<object, unknown>>();
  private readonly checkedRows = new Set<string>();

  constructor(
    private readonly root: KeyedEntity,
    private readonly conversion: Conversion,
  ) {}

  put(holder: Cells, name: string | number, place: Place, given: unknown, spot: Spot): void {
    let value = typeof given === 'bigint' ? `${given}` : given;
    if (holdsMore(place, given)) value = this.copy(place, given, spot);
    else if (given !== null && given !== undefined) {
      const { key } = place;
      if (!key) this.checkValue(place, given, spot);
      else if (!isShownAsIs(key))
        addTo(this.waiting, key, { holder, name, key: this.keyIn(place, key, given) });
    }
    if (name !== '__proto__') holder[name] = value;
    else Object.defineProperty(holder, name, { value, enumerable: true, writable: true, configurable: true });
  }

  encodeKeys(): void {
    for (const [field, waiting] of this.waiting) {
      const ids = this.conversion.schema.cipherOf(field).encodeAll(waiting.map(({ key }) => key));
      for (const [at, { holder, name }] of waiting.entries()) holder[name] = ids[at];
    }
  }

  /** A key that is declared public is so already, unless raw SQL has read it. */
  private keyIn({ holder }: Place, key: KeyField, value: unknown): Key {
    const codec = holder ?? key;
    if (key.spec.isPublic) return this.conversion.schema.cipherOf(key).tryDecode(value) ?? codec.parse(value);
    return codec.parse(codec.facts.unwrap ? codec.facts.unwrap(value) : value);
  }

  /** For one value that is not known to be a key. */
  private checkValue(place: Place, value: unknown, { owner, name }: Spot): void {
    const isExplained = place !== UNKNOWN && (!place.entity || place.leadsTo || place.entity.idProperty);
    if (isExplained || value instanceof Date) return;
    if (typeof value === 'object' || this.conversion.hasKeyType(value))
      this.conversion.noteUnknown(owner, name);
  }

  private copy(place: Place, source: object, spot: Spot): unknown {
    if (this.ancestors.has(source)) throw cycle(spot);
    if (this.ancestors.size > MAX_DEPTH) throw tooDeep(this.root.name);
    const known = this.copies.get(place) ?? new Map<object, unknown>();
    if (known.has(source)) return known.get(source);

    this.ancestors.add(source);
    const result = Array.isArray(source)
      ? this.copyList(place, source, spot)
      : this.copyObject(place, source, spot);
    this.ancestors.delete(source);
    this.copies.set(place, known.set(source, result));
    return result;
  }

  private copyList(place: Place, items: unknown[], spot: Spot): unknown {
    // An empty list must fare as a full one would, and a list of instances needs no name.
    if (place === UNKNOWN && items.length === 0 && !this.root.hasClass)
      this.conversion.noteUnknown(spot.owner, spot.name);
    // `[rows, count]` is no list of keys.
    const isCounted = items.length === 2 && Array.isArray(items[0]) && typeof items[1] === 'number';
    const holder = [] as unknown as Cells;
    for (const [at, item] of items.entries())
      this.put(holder, at, isCounted && at === 1 ? PLAIN_DATA : place, item, spot);
    return holder;
  }

  private copyObject(place: Place, source: object, spot: Spot): unknown {
    const byClass = isPlain(source) ? undefined : this.conversion.schema.entities.ofRow(source);
    const entity = byClass ?? place.entity;
    if (!entity && (place === UNKNOWN || place.key)) this.conversion.noteUnknown(spot.owner, spot.name);

    // A class's toJSON may hide fields, as it would from JSON.stringify.
    const json: unknown =
      'toJSON' in source && typeof source.toJSON === 'function' ? source.toJSON() : source;
    if (Array.isArray(json)) return this.copyList(place, json, spot);
    if (!isRecord(json) && !(json instanceof Map)) return json;
    const fields: [string, unknown][] = json instanceof Map ? [...json] : Object.entries(json);
    const result = entity ? this.copyRow(entity, fields) : this.copyData(place, fields, spot);
    // Serializers go by a row's class to leave fields out.
    return json === source && isRecord(source)
      ? Object.setPrototypeOf(result, Object.getPrototypeOf(source))
      : result;
  }

  private copyRow(entity: KeyedEntity, fields: [string, unknown][]): Cells {
    const { conversion } = this;
    const holder: Cells = {};
    let hasUnknownNames = false;
    for (const [name, value] of fields) {
      const place = conversion.placeIn(entity, `${name}`);
      if (place?.isUndeclared || place?.isUnresolved) conversion.noteUndeclared(entity, name);
      hasUnknownNames ||= !place;
      this.put(holder, name, place ?? UNKNOWN, value, { owner: entity.name, name });
    }
    if (hasUnknownNames) this.refuseOtherEntity(entity, Object.keys(holder));
    // A document may lack a field today and have it tomorrow.
    for (const name of entity.omitsEmptyFields ? entity.propertyNames : [])
      if (conversion.placeIn(entity, name)?.isUndeclared) conversion.noteUndeclared(entity, name);
    return holder;
  }

  /** Within an object that nothing knows, the caller's names still count. */
  private copyData(place: Place, fields: [string, unknown][], spot: Spot): Cells {
    const holder: Cells = {};
    for (const [name, value] of fields) {
      const inner = place === UNKNOWN ? (this.conversion.placeNamed(name) ?? UNKNOWN) : PLAIN_DATA;
      this.put(holder, name, inner, value, spot);
    }
    return holder;
  }

  /** Encrypted as this entity's, another's id would load someone else's row. */
  private refuseOtherEntity(entity: KeyedEntity, names: string[]): void {
    const shape = `${entity.name} ${names}`;
    if (this.checkedRows.has(shape) || !names.includes(entity.idProperty ?? '')) return;
    this.checkedRows.add(shape);
    const fills = (each: KeyedEntity) => columnsOf(each).every((name) => names.includes(name));
    const isStrange = (name: string) => !this.conversion.placeIn(entity, name);
    const others = fills(entity) ? [] : this.conversion.schema.entities.all();
    const other = others.find((each) => fills(each) && columnsOf(each).some(isStrange));
    if (!other) return;
    throw new KeyflakeError(
      'KEY_TYPE_MISMATCH',
      `A row that was given as ${entity.name} has all the columns of ${other.name}, so its id would be hidden as the wrong entity's. Pass ${other.name}; or, if the row is right, name its extra fields in the last argument.`,
    );
  }
}

const columnsOf = (entity: KeyedEntity) =>
  entity.propertyNames.filter((name) => !entity.property(name)?.entity);

/** A list, a row or other data, as against one value. An instance is a key only where keys have a class of their own. */
function holdsMore({ key, entity }: Place, value: unknown): value is object {
  if (typeof value !== 'object' || value === null) return false;
  if (Array.isArray(value) || isPlain(value) || value instanceof Map) return true;
  return isRecord(value) && (entity !== undefined || !key?.facts.unwrap);
}

function cycle({ owner, name }: Spot): KeyflakeError {
  return new KeyflakeError(
    'INVALID_OPTION',
    `${owner}.${name} leads back to a row that contains it, which JSON cannot hold. Leave that relation out.`,
  );
}
