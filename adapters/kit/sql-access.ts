// `TableAccess` for the SQL databases. Keys are read as text, so that no driver rounds them.
import type { KeyPlace } from '../catalog/column-facts.js';
import { readColumn } from '../catalog/read.js';
import { PADDED_DIGITS } from '../catalog/rules.js';
import { firstRow, type SqlSession, valuesOfRows } from '../sql/session.js';
import { DIALECTS, quote } from '../stores/dialects/index.js';
import { textOf } from '../stores/statements.js';
import type { Scope, Span, StoredKeys, TableAccess } from './table-access.js';

const TEXTS_SAMPLED = 20;
/** More spans than this are looked up as one, since SQLite limits the depth of a condition. */
const MAX_SPANS = 200;

export function sqlAccess(sql: SqlSession): TableAccess {
  return new SqlAccess(sql);
}

/** A class, since one is made for each write that has to wait. */
class SqlAccess implements TableAccess {
  readonly findStoredNow?: TableAccess['findStoredNow'];

  constructor(readonly sql: SqlSession) {
    const { queryNow } = sql;
    if (!queryNow) return;
    this.findStoredNow = (place, spans) => {
      if (this.needsWriteLock()) queryNow(this.writeNothing(place));
      return keyIn(queryNow(this.lookUp(place, [], spans)));
    };
  }

  async readColumn(place: KeyPlace, withReferrers?: boolean) {
    await this.takeWriteLock(place);
    return readColumn(this.sql, place, withReferrers);
  }

  async readStored(place: KeyPlace, scope: Scope = []): Promise<StoredKeys> {
    const [table, key] = this.namesOf(place);
    if (scope.length === 0 && !place.isText) {
      const rows = await this.read(place, `SELECT ${this.text(`MAX(${key})`)} AS largest FROM ${table}`);
      return { largest: firstRow(rows, 1)[0] };
    }
    const spellings = scope.map((value, at) => {
      const spelling = typeof value === 'string' ? this.text(this.name(place.scope?.[at])) : 'NULL';
      return `, ${spelling} AS keyflake_${at}`;
    });
    const order = place.isText ? `LENGTH(${key}) DESC, ${key} DESC` : `${key} DESC`;
    const statement = `SELECT ${this.text(key)} AS keyflake_largest${spellings.join('')} FROM ${table}
      WHERE ${this.inScope(place, scope)}${key} IS NOT NULL ORDER BY ${order} LIMIT 1`;
    const [[largest, ...spelling] = []] = valuesOfRows(
      await this.read(place, statement, scope),
      1 + scope.length,
    );
    return { largest, spelling };
  }

  async readLastTexts(place: KeyPlace): Promise<string[]> {
    const [table, key] = this.namesOf(place);
    const statement = `SELECT ${key} FROM ${table} WHERE ${key} BETWEEN '0' AND '${'9'.repeat(PADDED_DIGITS)}'
      ORDER BY ${key} DESC LIMIT ${TEXTS_SAMPLED}`;
    return valuesOfRows(await this.read(place, statement), 1).map(([text]) => textOf(text).trimEnd());
  }

  async findStored(place: KeyPlace, scope: Scope, spans: Span[]): Promise<bigint | undefined> {
    return keyIn(await this.read(place, this.lookUp(place, scope, spans), scope));
  }

  async isSameInColumn(place: KeyPlace, position: number, a: string, b: string): Promise<boolean> {
    const noRows = `SELECT ${this.name(place.scope?.[position])} FROM ${this.namesOf(place)[0]} WHERE 1 = 0`;
    // On PostgreSQL, an enum that is given another spelling would abort the transaction.
    const ifNotText = `SELECT 1 AS one FROM pg_type WHERE oid = pg_typeof((${noRows})) AND typcategory <> 'S'`;
    if (this.sql.dialect === 'postgres' && (await this.read(place, ifNotText)).length > 0) return false;
    // A union takes its rules of comparison from the column.
    return (await this.read(place, `${noRows} UNION SELECT ? UNION SELECT ?`, [a, b])).length === 1;
  }

  private lookUp(place: KeyPlace, scope: Scope, spans: Span[]): string {
    const [table, column] = this.namesOf(place);
    const key = place.isText ? `CAST(${column} AS ${DIALECTS[this.sql.dialect].integerCast})` : column;
    const whole = { first: spans[0]?.first, last: spans.at(-1)?.last };
    const ranges = (spans.length > MAX_SPANS ? [whole] : spans).map(
      ({ first, last }) => `${key} BETWEEN ${first} AND ${last}`,
    );
    return `SELECT ${this.text(`MAX(${key})`)} AS held FROM ${table} WHERE ${this.inScope(place, scope)}(${ranges.join(' OR ')})`;
  }

  private async read(place: KeyPlace, statement: string, values: Scope = []) {
    await this.takeWriteLock(place);
    const { dialect } = this.sql;
    return this.sql.query(
      values.length > 0 ? DIALECTS[dialect].withPlaceholders(statement) : statement,
      values,
    );
  }

  private async takeWriteLock(place: KeyPlace): Promise<void> {
    // A view, or a table that is not there, has no lock to take.
    if (this.needsWriteLock()) await this.sql.query(this.writeNothing(place), []).catch(() => {});
  }

  /** SQLite does not wait for its write lock in a transaction that has read. So the lock is taken before our read. */
  private needsWriteLock(): boolean {
    const { dialect, transaction, joinsTransaction } = this.sql;
    return dialect === 'sqlite' && Boolean(transaction || joinsTransaction);
  }

  private writeNothing(place: KeyPlace): string {
    return `DELETE FROM ${this.namesOf(place)[0]} WHERE 1 = 0 RETURNING 1`;
  }

  private inScope(place: KeyPlace, scope: Scope): string {
    return scope.map((_, at) => `${this.name(place.scope?.[at])} = ? AND `).join('');
  }

  private namesOf({ schema, table, column }: KeyPlace): [table: string, column: string] {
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
