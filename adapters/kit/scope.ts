import { createHash } from 'node:crypto';
import { KeyflakeError, show } from '../../src/errors.js';
import { checkName, fitsName, invalidOption } from '../../src/input/options.js';
import type { KeyField } from './key-field.js';
import type { TicketChoice } from './key-spec.js';
import type { StoredKeys } from './table-access.js';

/** The values that choose a row's counter, as the database is to be given them. */
export type Scope = (string | Uint8Array)[];

const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

/** 7, 7n and "7" are one scope. */
export function parseScope(field: KeyField, values: unknown[]): Scope {
  return values.map((value, at) => {
    if (value instanceof Uint8Array || typeof value === 'string') return value;
    if (typeof value === 'bigint' || Number.isSafeInteger(value)) return `${value}`;
    throw invalidOption(
      `${field.scope[at]}, the scope of ${field.label},`,
      value,
      'text or an exact integer, set in each new row',
    );
  });
}

/** Stored as the counter's name, so this is a format. */
export function counterName({ facts }: KeyField, choice: TicketChoice, scope: Scope = []): string {
  const counter = checkName('counter', choice.counter ?? `${facts.table}.${facts.column}`);
  if (scope.length === 0) return counter;
  const name = counter + JSON.stringify(scope.map(spell));
  const fits = fitsName(name) && !/\p{Cc}/u.test(name);
  return fits ? name : `scope:${createHash('sha256').update(name).digest('hex')}`;
}

/** A column may take "Acme" and "acme" for one value, and two counters would then make the same numbers. */
export function checkSpelling(field: KeyField, scope: Scope, { spelling = [] }: StoredKeys): void {
  spelling.forEach((stored, at) => {
    if (typeof stored !== 'string' || spell(stored) === spell(scope[at] ?? '')) return;
    throw new KeyflakeError(
      'INVALID_OPTION',
      `${field.scope[at]}, the scope of ${field.label}, is ${show(scope[at])}, which earlier rows spell ${show(stored)}. Spell it as they do.`,
    );
  });
}

function spell(value: string | Uint8Array): string {
  if (typeof value !== 'string') return Buffer.from(value).toString('hex');
  return UUID.test(value) ? value.toLowerCase() : value;
}

/** The positions of the rows of each counter. Sorted, so that all writers lock counters in one order. */
export function groupByCounter(field: KeyField, choice: TicketChoice, scopes: Scope[]) {
  const groups = new Map<string, { name: string; scope: Scope; rows: number[] }>();
  scopes.forEach((scope, row) => {
    const name = counterName(field, choice, scope);
    const group = groups.get(name) ?? { name, scope, rows: [] };
    groups.set(name, group);
    group.rows.push(row);
  });
  return [...groups.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
}
