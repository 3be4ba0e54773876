// Helpers for walking the rows and filters that users give.
import { KeyflakeError } from '../../src/errors.js';

export const MAX_DEPTH = 200;

export function tooDeep(entity: string): KeyflakeError {
  return new KeyflakeError(
    'INVALID_OPTION',
    `The value given for ${entity} is nested more than ${MAX_DEPTH} levels deep, or contains itself. Pass a flatter one.`,
  );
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

/** The same list, if no item changes. */
export function mapItems(items: unknown[], map: (item: unknown) => unknown): unknown[] {
  const mapped = items.map(map);
  return mapped.every((item, index) => item === items[index]) ? items : mapped;
}

/** The same object, if no value changes. */
export function mapValues(
  record: Record<string, unknown>,
  map: (name: string, value: unknown) => unknown,
): object {
  const entries = Object.entries(record).map(([name, value]) => [name, map(name, value)] as const);
  if (entries.every(([name, value]) => Object.is(value, record[name]))) return record;
  return Object.setPrototypeOf(Object.fromEntries(entries), Object.getPrototypeOf(record));
}
