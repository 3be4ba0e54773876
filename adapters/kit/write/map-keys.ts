// Finds the keys in a program's own rows and filters.
import { NOT_COMPARISONS, OPTIONS } from '../../public-ids/query-words.js';
import { isPlain, isRecord, MAX_DEPTH, mapItems, mapValues, tooDeep } from '../../public-ids/values.js';
import type { KeyedEntity, Property } from '../declare/entity.js';
import type { KeyField } from '../declare/field.js';

export interface KeyMapping {
  /** `where` is `Entity.property`. */
  convert(value: unknown, property: Property & { key: KeyField }, where: string): unknown;
}

const TEXT_SEARCHES = new Set(['contains', 'startsWith', 'endsWith', 'search']);

/**
 * Converts each key and foreign key in a row, a filter or the arguments of a call. A name that is
 * no property, such as `where`, `connect` or `$or`, is looked through. Only what changes is copied.
 */
export function mapKeys(entity: KeyedEntity, input: unknown, { convert }: KeyMapping): unknown {
  function inEntity(owner: KeyedEntity, value: unknown, depth: number): unknown {
    if (depth > MAX_DEPTH) throw tooDeep(entity.name);
    if (Array.isArray(value)) return mapItems(value, (each) => inEntity(owner, each, depth + 1));
    return isRecord(value) ? mapValues(value, (name, each) => inField(owner, name, each, depth + 1)) : value;
  }

  function inField(owner: KeyedEntity, name: string, value: unknown, depth: number): unknown {
    const property = propertyAt(owner, name);
    if (!property) return OPTIONS.has(name) ? value : inEntity(owner, value, depth);
    const { key, entity: related } = property;
    if (key) return inKey({ ...property, key }, value, `${owner.name}.${name}`, depth);
    return related ? inEntity(related, value, depth) : value;
  }

  function inKey(
    property: Property & { key: KeyField },
    value: unknown,
    where: string,
    depth: number,
  ): unknown {
    if (depth > MAX_DEPTH) throw tooDeep(entity.name);
    if (value === null || value === undefined || typeof value === 'boolean') return value;
    const again = (operand: unknown) => inKey(property, operand, where, depth + 1);
    if (Array.isArray(value)) return mapItems(value, again);
    if (property.entity && isRecord(value) && !Object.keys(value)[0]?.startsWith('$'))
      return inEntity(property.entity, value, depth);
    if (!isPlain(value)) return convert(value, property, where);
    return mapValues(value, (name, operand) =>
      NOT_COMPARISONS.has(name) || TEXT_SEARCHES.has(name) ? operand : again(operand),
    );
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
