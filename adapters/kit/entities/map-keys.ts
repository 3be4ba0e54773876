import { KeyflakeError } from '../../../src/errors.js';
import type { KeyField } from '../keys/field.js';
import type { KeyedEntity, Property } from './entity.js';

export interface KeyMapping {
  /** `where` is `Entity.property`. */
  convert(value: unknown, property: Property & { key: KeyField }, where: string): unknown;
  /** What the caller has said of a name, which goes before what the entity says. */
  placeNamed?(name: string): Property | undefined;
  /** Sees each value that is not converted. `isDeclared` says that it is in a property. */
  onOther?(where: string, value: unknown, isDeclared: boolean): void;
  /** Sees each object under a name that is no property, before it is looked through. */
  onUnknown?(owner: KeyedEntity, name: string, value: unknown): void;
  /** For input from outside: refuses a reference whose key cannot be known, and takes linear time on shared parts. */
  isStrict?: boolean;
  /** For a library's own operator objects. Undefined if the value is not one. */
  mapOperator?(value: object, map: (operand: unknown) => unknown): unknown;
}

export const MAX_DEPTH = 200;

/** Under these, a field's name is followed by a direction or a flag, not by a key. */
const NOT_FILTERS = new Set(['orderBy', 'order', 'sort', '$sort', 'projection', '$project', '$unset']);
/** Operators whose operand is not a key. */
const NOT_COMPARISONS = new Set(['mode', '$exists', '$type', '$size', '$position', '$slice']);

const TEXT_SEARCHES = new Set(['contains', 'startsWith', 'endsWith', 'search']);

export function tooDeep(entity: string): KeyflakeError {
  return new KeyflakeError(
    'INVALID_OPTION',
    `The value given for ${entity} is nested more than ${MAX_DEPTH} levels deep, or contains itself. Pass a flatter one.`,
  );
}

export function unresolved(where: string): KeyflakeError {
  return new KeyflakeError(
    'UNSUPPORTED',
    `${where} refers to a model that is not defined, or that depends on the row. Leave it out, and convert it with that model's own handle.`,
  );
}

/**
 * Converts each key and foreign key in a row, a filter or the arguments of a call. A name that is
 * no property, such as `where`, `connect` or `$or`, is looked through. Only what changes is copied.
 */
export function mapKeys(entity: KeyedEntity, input: unknown, mapping: KeyMapping): unknown {
  /** Input that shares its parts is walked once for each part, and not once for each way to it. */
  const results = mapping.isStrict ? new Map<object, Map<object, unknown>>() : undefined;
  function once(place: object, value: object, map: () => unknown): unknown {
    if (!results) return map();
    const known = results.get(place) ?? new Map<object, unknown>();
    results.set(place, known);
    if (!known.has(value)) known.set(value, map());
    return known.get(value);
  }

  // From outside, a search in a key's text would tell its digits, so there it must be a whole id.
  const holdsNoKey = (operator: string) =>
    NOT_COMPARISONS.has(operator) || (!mapping.isStrict && TEXT_SEARCHES.has(operator));

  function inEntity(owner: KeyedEntity, value: unknown, depth: number, where = owner.name): unknown {
    if (depth > MAX_DEPTH) throw tooDeep(entity.name);
    if (Array.isArray(value))
      return once(owner, value, () => mapItems(value, (each) => inEntity(owner, each, depth + 1, where)));
    if (isRecord(value))
      return once(owner, value, () =>
        mapValues(value, (name, each) => inField(owner, name, each, depth + 1)),
      );
    mapping.onOther?.(where, value, false);
    return value;
  }

  function inField(owner: KeyedEntity, name: string, value: unknown, depth: number): unknown {
    const where = `${owner.name}.${name}`;
    const named = mapping.placeNamed?.(name);
    const property = named ?? propertyAt(owner, name);
    if (property && !named && !property.key && !property.entity) mapping.onOther?.(where, value, true);
    if (property) return inProperty(property, value, where, depth);
    if (NOT_FILTERS.has(name)) return value;
    mapping.onUnknown?.(owner, name, value);
    return inEntity(owner, value, depth, where);
  }

  function inProperty(property: Property, value: unknown, where: string, depth: number): unknown {
    const { key, entity: related } = property;
    if (mapping.isStrict && property.isUnresolved && value !== null && value !== undefined)
      throw unresolved(where);
    if (!key) return related ? inEntity(related, value, depth) : value;
    if (depth > MAX_DEPTH) throw tooDeep(entity.name);
    if (value === null || value === undefined || typeof value === 'boolean') return value;
    const again = (operand: unknown) => inProperty(property, operand, where, depth + 1);
    if (Array.isArray(value)) return once(property, value, () => mapItems(value, again));
    const operator = typeof value === 'object' ? mapping.mapOperator?.(value, again) : undefined;
    if (operator !== undefined) return operator;
    if (related && isRecord(value) && !Object.keys(value)[0]?.startsWith('$'))
      return inEntity(related, value, depth);
    if (isPlain(value))
      return once(property, value, () =>
        mapValues(value, (name, operand) => (holdsNoKey(name) ? operand : again(operand))),
      );
    return mapping.convert(value, { ...property, key }, where);
  }

  return inEntity(entity, input, 0);
}

/** Follows a dotted path, such as MongoDB's `lines.0.product`. */
function propertyAt(entity: KeyedEntity, path: string): Property | undefined {
  if (!path.includes('.')) return entity.property(path);
  let property: Property | undefined = { entity };
  for (const name of path.split('.')) {
    if (!/^(\d+|\$.*)$/.test(name)) property = property?.entity?.property(name);
  }
  return property ?? {};
}

export function isPlain(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  // Not by comparing with Object.prototype, of which a test runner's sandbox has its own.
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** An object with fields of the user's, as against a date, bytes or a BSON value. */
export function isRecord(value: unknown): value is Record<string, unknown> {
  return (
    Object.prototype.toString.call(value) === '[object Object]' &&
    (isPlain(value) || !('_bsontype' in (value as object)))
  );
}

function mapItems(items: unknown[], map: (item: unknown) => unknown): unknown[] {
  const mapped = items.map(map);
  return mapped.every((item, index) => item === items[index]) ? items : mapped;
}

function mapValues(record: Record<string, unknown>, map: (name: string, value: unknown) => unknown): object {
  const entries = Object.entries(record).map(([name, value]) => [name, map(name, value)] as const);
  if (entries.every(([name, value]) => Object.is(value, record[name]))) return record;
  return Object.setPrototypeOf(Object.fromEntries(entries), Object.getPrototypeOf(record));
}
