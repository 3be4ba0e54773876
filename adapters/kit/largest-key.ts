import type { SqlDialect } from '../stores/dialects/dialect.js';
import { DIALECTS, quote } from '../stores/dialects/index.js';
import type { KeyField } from './key-field.js';

/** What a table shows of the keys that it already holds. */
export interface StoredKeys {
  largest?: unknown;
  /** Truthy if the table has rows that this account may not be able to see. */
  hidden?: unknown;
}

export type ReadStoredKeys = (field: KeyField) => Promise<StoredKeys>;

/** Selects one row of `StoredKeys`. The key is text, so that no driver rounds it. */
export function largestKeySql(dialect: SqlDialect, { facts: { schema, table, column } }: KeyField): string {
  const { textCast, hidesRows } = DIALECTS[dialect];
  const quoted = quote(dialect, schema, table);
  const hidden = hidesRows ? `, ${hidesRows(quoted)} AS hidden` : '';
  return `SELECT CAST(MAX(${quote(dialect, column)}) AS ${textCast}) AS largest${hidden} FROM ${quoted}`;
}
