// A row's scope, and the name of the counter that it chooses.
import { createHash } from 'node:crypto';
import { checkName, fitsName, invalidOption } from '../../../../src/input/options.js';
import type { Scope } from '../../../catalog/table-access.js';
import type { KeyField } from '../../declare/field.js';

export const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

export const sha256 = (text: string) => createHash('sha256').update(text).digest('hex');

/** 7, 7n and "7" are one scope. */
export function scopeOf(field: KeyField, row: { get(property: string): unknown }): Scope {
  return field.scope.map((property) => {
    const value = row.get(property);
    if (value instanceof Uint8Array || typeof value === 'string') return value;
    if (typeof value === 'bigint' || Number.isSafeInteger(value)) return `${value}`;
    throw invalidOption(
      `${property}, the scope of ${field.label},`,
      value,
      'text or an exact integer, set in each new row',
    );
  });
}

/** Stored as the counter's name, so this is a format. `schema` is the table's, for a store that counts by schema. */
export function counterName({ ticket, facts }: KeyField, scope: Scope = [], schema = 'public'): string {
  const table = schema === 'public' ? facts.table : `${schema}.${facts.table}`;
  const counter = checkName('counter', ticket.counter ?? `${table}.${facts.column}`);
  if (scope.length === 0) return counter;
  const name = counter + JSON.stringify(scope.map(scopeText));
  return fitsName(name) && !/\p{Cc}/u.test(name) ? name : `scope:${sha256(name)}`;
}

export function scopeText(value: Scope[number]): string {
  if (typeof value !== 'string') return Buffer.from(value).toString('hex');
  return UUID.test(value) ? value.toLowerCase() : value;
}
