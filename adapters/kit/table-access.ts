import type { SqlDialect } from '../stores/dialects/dialect.js';
import { DIALECTS, quote } from '../stores/dialects/index.js';
import type { KeyField } from './key-field.js';
import type { Scope } from './scope.js';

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
  /** The statement has the dialect's own placeholders. */
  query(sql: string, values: (string | Uint8Array)[]): Promise<Record<string, unknown>[]>;
  /** The same object throughout the caller's transaction. Undefined outside one, and as soon as it begins to end. */
  readonly transaction?: object;
  /** For a library that cannot send SAVEPOINT: whether MySQL still has the transaction open. */
  isOpen?(): Promise<boolean>;
}

/** How the kit reaches the user's tables. */
export interface TableAccess {
  readStored(field: KeyField, scope?: Scope): Promise<StoredKeys>;
  /** Without it, there are no gapless tickets. */
  sql?: SqlSession;
}

/** Keys are read as text, so that no driver rounds them. */
export function sqlAccess(sql: SqlSession): TableAccess {
  const { textCast, hidesRows, withPlaceholders } = DIALECTS[sql.dialect];
  const name = (...path: (string | undefined)[]) => quote(sql.dialect, ...path);
  const text = (value: string) => `CAST(${value} AS ${textCast})`;

  async function readStored({ facts }: KeyField, scope: Scope = []): Promise<StoredKeys> {
    const [table, key] = [name(facts.schema, facts.table), name(facts.column)];
    if (scope.length === 0) {
      const hidden = hidesRows ? `, ${hidesRows(table)} AS hidden` : '';
      return (
        (await sql.query(`SELECT ${text(`MAX(${key})`)} AS largest${hidden} FROM ${table}`, []))[0] ?? {}
      );
    }
    const columns = (facts.scope ?? []).map((column) => name(column));
    const spellings = columns.map(
      (column, at) => `${typeof scope[at] === 'string' ? text(column) : 'NULL'} AS keyflake_${at}`,
    );
    const statement = `SELECT ${text(key)} AS keyflake_largest, ${spellings.join(', ')} FROM ${table}
      WHERE ${columns.map((column) => `${column} = ?`).join(' AND ')} AND ${key} IS NOT NULL ORDER BY ${key} DESC LIMIT 1`;
    const [row] = await sql.query(withPlaceholders(statement), scope);
    return { largest: row?.keyflake_largest, spelling: columns.map((_, at) => row?.[`keyflake_${at}`]) };
  }

  return { readStored, sql };
}
