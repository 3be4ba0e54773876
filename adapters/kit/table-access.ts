import { KeyflakeError } from '../../src/errors.js';
import type { SqlDialect } from '../stores/dialects/dialect.js';
import { DIALECTS, quote } from '../stores/dialects/index.js';
import type { KeyField } from './keys/field.js';

/** The values that choose a row's counter, as the database is to be given them. */
export type Scope = (string | Uint8Array)[];

/** What a table shows of the keys that it already holds. */
export interface StoredKeys {
  largest?: unknown;
  /** Truthy if the table has rows that this account may not be able to see. */
  hidden?: unknown;
  /** How the row with the largest key spells its scope. */
  spelling?: unknown[];
}

/** The user's own connection, as an adapter lends it for one write. */
export interface SqlSession {
  dialect: SqlDialect;
  /** The statement has the dialect's own placeholders. A row may be an object or an array. */
  query(sql: string, values: (string | Uint8Array)[]): Promise<Record<string, unknown>[]>;
  /** The same object throughout the caller's transaction. Undefined outside one, and as soon as it begins to end. */
  readonly transaction?: object;
  /** For a library that cannot send SAVEPOINT: whether MySQL still has the transaction open. */
  isOpen?(): Promise<boolean>;
}

/** How the kit reaches the user's tables. */
export interface TableAccess {
  readStored(field: KeyField, scope?: Scope): Promise<StoredKeys>;
  /** Whether the scope's column at that position takes two texts for one value. */
  isSameInColumn?(field: KeyField, position: number, a: string, b: string): Promise<boolean>;
  /** Without it, there are no gapless tickets. */
  sql?: SqlSession;
}

/** The values of a statement's first row, by position. An answer of any other shape must not pass for an empty table. */
export function firstRow(rows: unknown, columns: number, isOptional = false): unknown[] {
  if (isOptional && Array.isArray(rows) && rows.length === 0) return [];
  const row: unknown = Array.isArray(rows) ? rows[0] : undefined;
  const values = typeof row === 'object' && row !== null ? Object.values(row) : [];
  if (values.length === columns) return values;
  throw new KeyflakeError(
    'UNSUPPORTED',
    'keyflake cannot read the rows that this driver returns, so it cannot tell which keys are stored. Have the driver return a list of rows, each an object or an array.',
  );
}

/** Keys are read as text, so that no driver rounds them. */
export function sqlAccess(sql: SqlSession): TableAccess {
  const { textCast, hidesRows, withPlaceholders } = DIALECTS[sql.dialect];
  const name = (...path: (string | undefined)[]) => quote(sql.dialect, ...path);
  const text = (value: string) => `CAST(${value} AS ${textCast})`;
  const query = (statement: string, values: Scope = []) =>
    sql.query(values.length > 0 ? withPlaceholders(statement) : statement, values);

  async function readStored({ facts }: KeyField, scope: Scope = []): Promise<StoredKeys> {
    const [table, key] = [name(facts.schema, facts.table), name(facts.column)];
    if (scope.length === 0) {
      const rows = await query(
        `SELECT ${text(`MAX(${key})`)} AS largest, ${hidesRows?.(table) ?? 'NULL'} AS hidden FROM ${table}`,
      );
      const [largest, hidden] = firstRow(rows, 2);
      return { largest, hidden };
    }
    const columns = (facts.scope ?? []).map((column) => name(column));
    const spellings = columns.map(
      (column, at) => `${typeof scope[at] === 'string' ? text(column) : 'NULL'} AS keyflake_${at}`,
    );
    const statement = `SELECT ${text(key)} AS keyflake_largest, ${spellings.join(', ')} FROM ${table}
      WHERE ${columns.map((column) => `${column} = ?`).join(' AND ')} AND ${key} IS NOT NULL ORDER BY ${key} DESC LIMIT 1`;
    const [largest, ...spelling] = firstRow(await query(statement, scope), 1 + columns.length, true);
    return { largest, spelling };
  }

  async function isSameInColumn(
    { facts }: KeyField,
    position: number,
    a: string,
    b: string,
  ): Promise<boolean> {
    const noRows = `SELECT ${name(facts.scope?.[position])} FROM ${name(facts.schema, facts.table)} WHERE 1 = 0`;
    // On PostgreSQL, an enum that is given another spelling would abort the transaction.
    const ifNotText = `SELECT 1 AS one FROM pg_type WHERE oid = pg_typeof((${noRows})) AND typcategory <> 'S'`;
    if (sql.dialect === 'postgres' && (await query(ifNotText)).length > 0) return false;
    // A union takes its rules of comparison from the column.
    return (await query(`${noRows} UNION SELECT ? UNION SELECT ?`, [a, b])).length === 1;
  }

  return { readStored, isSameInColumn, sql };
}
