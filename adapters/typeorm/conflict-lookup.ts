import type { ObjectLiteral, QueryRunner } from 'typeorm';
import { quote } from '../kit/index.js';
import type { ColumnMetadata } from './internals.js';
import { chunks } from './row-values.js';
import type { KeyedTable } from './set-up.js';

/** Columns whose values are unique together, among the rows that meet `predicate`. */
export interface UniqueSet {
  columns: ColumnMetadata[];
  predicate?: string;
}

const VALUES_PER_LIST = 4000;
const SUBQUERIES_PER_STATEMENT = 200;

/** Finds the stored rows that have the unique values of some rows, and gives their keys as the driver read them. */
export class ConflictLookup {
  readonly found = new Map<ObjectLiteral, unknown[]>();

  constructor(
    private readonly table: KeyedTable,
    private readonly runner: QueryRunner,
  ) {}

  /** Earlier sets win. */
  async search(sets: UniqueSet[], rows: ObjectLiteral[]): Promise<void> {
    for (const set of sets) {
      const left = rows.filter((row) => !this.found.has(row));
      for (const chunk of chunks(left, Math.floor(VALUES_PER_LIST / set.columns.length)))
        await this.searchEach(set, await this.searchList(set, chunk));
    }
  }

  /** One IN list, matched here by exact value. Returns the rows that only the database can judge. */
  private async searchList(set: UniqueSet, rows: ObjectLiteral[]): Promise<ObjectLiteral[]> {
    const { columns } = set;
    // SQLite scans the table for a list of several columns.
    if (columns.length > 1 && this.table.dialect === 'sqlite') return rows;
    const byValues = new Map<string, ObjectLiteral[]>();
    const parameters: unknown[] = [];
    const tuples: string[] = [];
    const doubtful: ObjectLiteral[] = [];
    for (const row of rows) {
      const values = columns.map((column) => this.storedValue(column, row));
      const text = exactText(values);
      if (values.includes(null)) continue;
      if (text === undefined) doubtful.push(row);
      else if (!byValues.get(text)?.push(row)) {
        byValues.set(text, [row]);
        tuples.push(`(${values.map((value) => this.bind(parameters, value))})`);
      }
    }
    if (tuples.length === 0) return doubtful;

    const selected = [...this.table.keys.map(({ column }) => column), ...columns];
    const list = `(${columns.map((column) => this.name(column))}) IN (${tuples})`;
    const sql = this.select(selected.map((column, at) => `${this.name(column)} AS c${at}`).join(), list, set);
    let isExact = true;
    for (const stored of await this.query(sql, parameters)) {
      const values = Object.values(stored);
      const matches = byValues.get(exactText(values.slice(-columns.length)) ?? '');
      for (const row of matches ?? []) this.found.set(row, values);
      isExact &&= matches !== undefined;
    }
    // A collation or a cast may equate values that differ as text, among the rows or with a stored one.
    const unmatched = [...byValues.values()].flat().filter((row) => !this.found.has(row));
    return [...doubtful, ...(isExact && columns.every(comparesExactly) ? [] : unmatched)];
  }

  /** One subquery for each row leaves the matching to the database. */
  private async searchEach(set: UniqueSet, rows: ObjectLiteral[]): Promise<void> {
    const { keys } = this.table;
    for (const chunk of chunks(rows, Math.ceil(SUBQUERIES_PER_STATEMENT / keys.length))) {
      const parameters: unknown[] = [];
      const matching = (row: ObjectLiteral) =>
        set.columns
          .map((column) => `${this.name(column)} = ${this.bind(parameters, this.storedValue(column, row))}`)
          .join(' AND ');
      const lookups = chunk.flatMap((row) =>
        keys.map(({ column }) => this.select(this.name(column), matching(row), set, 'LIMIT 1')),
      );
      const [answer = {}] = await this.query(
        `SELECT ${lookups.map((lookup, at) => `(${lookup}) AS c${at}`)}`,
        parameters,
      );
      const values = Object.values(answer);
      chunk.forEach((row, index) => {
        const own = values.slice(index * keys.length, (index + 1) * keys.length);
        if (own.some((value) => value !== null)) this.found.set(row, own);
      });
    }
  }

  private select(what: string, condition: string, { predicate }: UniqueSet, limit = ''): string {
    const { dialect, metadata } = this.table;
    // Without a lock, MySQL would read the transaction's snapshot, which lacks a row that was hit but not changed.
    const latest = dialect === 'mysql' ? 'LOCK IN SHARE MODE' : '';
    const table = quote(dialect, ...metadata.tablePath.split('.'));
    return `SELECT ${what} FROM ${table} WHERE ${condition}${predicate ? ` AND (${predicate})` : ''} ${limit} ${latest}`;
  }

  private storedValue(column: ColumnMetadata, row: ObjectLiteral): unknown {
    const value: unknown = column.getEntityValue(row);
    return typeof value === 'function'
      ? null
      : (this.table.dataSource.driver.preparePersistentValue(value, column) ?? null);
  }

  private bind(parameters: unknown[], value: unknown): string {
    return this.table.dataSource.driver.createParameter('', parameters.push(value) - 1);
  }

  private name(column: ColumnMetadata): string {
    return quote(this.table.dialect, column.databaseName);
  }

  private query(sql: string, parameters: unknown[]): Promise<Record<string, unknown>[]> {
    return this.runner.query(sql, parameters);
  }
}

function comparesExactly({ type }: ColumnMetadata): boolean {
  return type === 'bigint';
}

/** Undefined for values, such as dates, that a driver may read back in another form. */
function exactText(values: unknown[]): string | undefined {
  const texts = values.map((value) => {
    if (value instanceof Uint8Array) return Buffer.from(value).toString('hex');
    return ['string', 'number', 'bigint'].includes(typeof value) ? `${value}` : undefined;
  });
  if (texts.includes(undefined)) return undefined;
  return texts.length === 1 ? `=${texts[0]}` : JSON.stringify(texts);
}
