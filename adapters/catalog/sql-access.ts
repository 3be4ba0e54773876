// `TableAccess` for the SQL databases. Keys are read as text, so that no driver rounds them.

import { firstRow, type SqlSession, valuesOfRows } from '../sql/session.js';
import { DIALECTS, quote } from '../stores/dialects/index.js';
import { textOf } from '../stores/statements.js';
import type { ColumnAddress } from './column-facts.js';
import { readColumn } from './read.js';
import { PADDED_DIGITS } from './rules.js';
import type { Scope, Span, StoredKeys, TableAccess } from './table-access.js';

const TEXTS_SAMPLED = 20;
/** More spans than this are looked up as one, since SQLite limits the depth of a condition. */
const MAX_SPANS = 200;

/** What a host's `access` returns, for a connection to SQLite, MySQL or PostgreSQL. */
export function sqlAccess(sql: SqlSession): TableAccess {
  return new SqlAccess(sql);
}

/** A class, since one is made for each write that has to wait. */
class SqlAccess implements TableAccess {
  readonly findStoredNow?: TableAccess['findStoredNow'];

  constructor(readonly sql: SqlSession) {
    const { queryNow } = sql;
    if (!queryNow) return;
    this.findStoredNow = (address, spans) => {
      if (this.needsWriteLock()) queryNow(this.writeNothing(address));
      return keyIn(queryNow(this.lookUp(address, [], spans)));
    };
  }

  async readColumn(address: ColumnAddress, withReferrers?: boolean) {
    await this.takeWriteLock(address);
    return readColumn(this.sql, address, withReferrers);
  }

  async readStored(address: ColumnAddress, scope: Scope = []): Promise<StoredKeys> {
    const [table, key] = this.namesOf(address);
    if (scope.length === 0 && !address.isText) {
      const rows = await this.read(address, `SELECT ${this.text(`MAX(${key})`)} AS largest FROM ${table}`);
      return { largest: firstRow(rows, 1)[0] };
    }
    const scopeColumns = scope.map((value, at) => {
      const stored = typeof value === 'string' ? this.text(this.name(address.scope?.[at])) : 'NULL';
      return `, ${stored} AS keyflake_${at}`;
    });
    const order = address.isText ? `LENGTH(${key}) DESC, ${key} DESC` : `${key} DESC`;
    const statement = `SELECT ${this.text(key)} AS keyflake_largest${scopeColumns.join('')} FROM ${table}
      WHERE ${this.inScope(address, scope)}${key} IS NOT NULL ORDER BY ${order} LIMIT 1`;
    const [[largest, ...scopeValues] = []] = valuesOfRows(
      await this.read(address, statement, scope),
      1 + scope.length,
    );
    return { largest, scopeValues };
  }

  async readLastTexts(address: ColumnAddress): Promise<string[]> {
    const [table, key] = this.namesOf(address);
    const statement = `SELECT ${key} FROM ${table} WHERE ${key} BETWEEN '0' AND '${'9'.repeat(PADDED_DIGITS)}'
      ORDER BY ${key} DESC LIMIT ${TEXTS_SAMPLED}`;
    return valuesOfRows(await this.read(address, statement), 1).map(([text]) => textOf(text).trimEnd());
  }

  async findStored(address: ColumnAddress, scope: Scope, spans: Span[]): Promise<bigint | undefined> {
    return keyIn(await this.read(address, this.lookUp(address, scope, spans), scope));
  }

  async isSameInColumn(address: ColumnAddress, position: number, a: string, b: string): Promise<boolean> {
    const noRows = `SELECT ${this.name(address.scope?.[position])} FROM ${this.namesOf(address)[0]} WHERE 1 = 0`;
    // On PostgreSQL, an enum that is given another stored would abort the transaction.
    const ifNotText = `SELECT 1 AS one FROM pg_type WHERE oid = pg_typeof((${noRows})) AND typcategory <> 'S'`;
    if (this.sql.dialect === 'postgres' && (await this.read(address, ifNotText)).length > 0) return false;
    // A union takes its rules of comparison from the column.
    return (await this.read(address, `${noRows} UNION SELECT ? UNION SELECT ?`, [a, b])).length === 1;
  }

  private lookUp(address: ColumnAddress, scope: Scope, spans: Span[]): string {
    const [table, column] = this.namesOf(address);
    const key = address.isText ? `CAST(${column} AS ${DIALECTS[this.sql.dialect].integerCast})` : column;
    const whole = { first: spans[0]?.first, last: spans.at(-1)?.last };
    const ranges = (spans.length > MAX_SPANS ? [whole] : spans).map(
      ({ first, last }) => `${key} BETWEEN ${first} AND ${last}`,
    );
    return `SELECT ${this.text(`MAX(${key})`)} AS held FROM ${table} WHERE ${this.inScope(address, scope)}(${ranges.join(' OR ')})`;
  }

  private async read(address: ColumnAddress, statement: string, values: Scope = []) {
    await this.takeWriteLock(address);
    const { dialect } = this.sql;
    return this.sql.query(
      values.length > 0 ? DIALECTS[dialect].withPlaceholders(statement) : statement,
      values,
    );
  }

  private async takeWriteLock(address: ColumnAddress): Promise<void> {
    // A view, or a table that is not there, has no lock to take.
    if (this.needsWriteLock()) await this.sql.query(this.writeNothing(address), []).catch(() => {});
  }

  /** SQLite does not wait for its write lock in a transaction that has read. So the lock is taken before our read. */
  private needsWriteLock(): boolean {
    const { dialect, transaction, joinsTransaction } = this.sql;
    return dialect === 'sqlite' && Boolean(transaction || joinsTransaction);
  }

  private writeNothing(address: ColumnAddress): string {
    return `DELETE FROM ${this.namesOf(address)[0]} WHERE 1 = 0 RETURNING 1`;
  }

  private inScope(address: ColumnAddress, scope: Scope): string {
    return scope.map((_, at) => `${this.name(address.scope?.[at])} = ? AND `).join('');
  }

  private namesOf({ schema, table, column }: ColumnAddress): [table: string, column: string] {
    return [this.name(schema, table), this.name(column)];
  }

  private name(...path: (string | undefined)[]): string {
    return quote(this.sql.dialect, ...path);
  }

  private text(value: string): string {
    return `CAST(${value} AS ${DIALECTS[this.sql.dialect].textCast})`;
  }
}

function keyIn(rows: unknown): bigint | undefined {
  const [key] = firstRow(rows, 1);
  return key === null || key === undefined ? undefined : BigInt(textOf(key));
}
