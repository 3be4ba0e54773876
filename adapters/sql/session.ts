// A connection of the user's, as an adapter lends it, and what is needed to write SQL for it.
import { KeyflakeError } from '../../src/errors.js';
import type { SqlDialect } from '../stores/dialects/dialect.js';
import { withMysqlValues } from '../stores/dialects/mysql.js';
import { postgresLiteral } from '../stores/dialects/postgres.js';

/** The user's own connection, as an adapter lends it for one write. */
export interface SqlSession {
  /** Which database it is on. */
  dialect: SqlDialect;
  /** The statement has the dialect's own placeholders. A row may be an object or an array. */
  query(sql: string, values: (string | Uint8Array)[]): Promise<Record<string, unknown>[]>;
  /** The same with no wait, on a synchronous driver. */
  queryNow?(sql: string): Record<string, unknown>[];
  /** The same object throughout the caller's transaction. Undefined outside one, and as soon as it begins to end. */
  readonly transaction?: object;
  /** SQLite: its statements may run inside another caller's transaction, since the library has one connection. */
  readonly joinsTransaction?: boolean;
  /** For a library that cannot send SAVEPOINT: whether MySQL still has the transaction open. */
  isOpen?(): Promise<boolean>;
}

/** Text as a constant of SQL, whatever it holds and whatever the server's settings. */
export function literal(dialect: SqlDialect, text: string): string {
  if (dialect === 'postgres') return postgresLiteral(text);
  return dialect === 'mysql' ? withMysqlValues('?', [text]) : `'${text.replaceAll("'", "''")}'`;
}

/** The values of each row, by position. An answer of any other shape must not pass for an empty table. */
export function valuesOfRows(rows: unknown, columns: number): unknown[][] {
  const all = Array.isArray(rows) ? rows.map((row): unknown[] => Object.values(Object(row))) : undefined;
  if (all?.every((values) => values.length === columns)) return all;
  throw unreadableRows();
}

/** The same for a statement that always gives a row. */
export function firstRow(rows: unknown, columns: number): unknown[] {
  const [first] = valuesOfRows(rows, columns);
  if (first) return first;
  throw unreadableRows();
}

function unreadableRows(): KeyflakeError {
  return new KeyflakeError(
    'UNSUPPORTED',
    'keyflake cannot read the rows that this driver returns, so it cannot tell which keys are stored. Have the driver return a list of rows, each an object or an array.',
  );
}
