// After an upsert, finds the stored rows that it hit.
import type { ObjectLiteral, QueryRunner } from 'typeorm';
import { addTo } from '../../../src/groups.js';
import { quote } from '../../kit/index.js';
import type { ColumnMetadata } from '../patches/internals.js';
import { unmarked } from '../read/marks.js';
import type { KeyedTable } from '../registry.js';
import { chunks } from './row-values.js';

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

  /** Takes what the insert itself returned of `selection(table, set)`, which spares those rows a search. */
  accept(set: UniqueSet, rows: ObjectLiteral[], returned: Record<string, unknown>[]): void {
    const stored = new Map(
      returned.map(Object.values).map((values) => [exactText(values.slice(-set.columns.length)), values]),
    );
    for (const row of rows) {
      const text = exactText(set.columns.map((column) => this.storedValue(column, row)));
      if (text !== undefined && stored.has(text)) this.found.set(row, stored.get(text) as unknown[]);
    }
  }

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
    const { byValues, tuples, doubtful } = this.groupByValues(columns, rows);
    if (tuples.length === 0) return doubtful;

    const parameters: unknown[] = [];
    const list = this.inList(columns, tuples, parameters);
    const sql = this.select(selection(this.table, set), list, set);
    let isExact = true;
    for (const stored of await this.query(sql, parameters)) {
      const values = Object.values(stored);
      const matches = byValues.get(exactText(values.slice(-columns.length)) as string);
      for (const row of matches ?? []) this.found.set(row, values);
      isExact &&= matches !== undefined;
    }
    // A collation or a cast may equate values that differ as text, among the rows or with a stored one.
    if (isExact && columns.every(comparesExactly)) return doubtful;
    for (const alike of byValues.values()) {
      if (!this.found.has(alike[0] as ObjectLiteral)) doubtful.push(...alike);
    }
    return doubtful;
  }

  /** A row with a null meets no other. One whose values have no exact text is `doubtful`. */
  private groupByValues(columns: ColumnMetadata[], rows: ObjectLiteral[]) {
    const byValues = new Map<string, ObjectLiteral[]>();
    const tuples: unknown[][] = [];
    const doubtful: ObjectLiteral[] = [];
    for (const row of rows) {
      const values = columns.map((column) => this.storedValue(column, row));
      if (values.includes(null)) continue;
      const text = exactText(values);
      if (text !== undefined && !byValues.has(text)) tuples.push(values);
      if (text === undefined) doubtful.push(row);
      else addTo(byValues, text, row);
    }
    return { byValues, tuples, doubtful };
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

  private inList(columns: ColumnMetadata[], tuples: unknown[][], parameters: unknown[]): string {
    const names = columns.map((column) => this.name(column));
    // PostgreSQL plans one array far faster than a list of parameters.
    if (names.length === 1 && this.table.dialect === 'postgres')
      return `${names} = ANY(${this.bind(parameters, tuples.flat())})`;
    const tuple = (values: unknown[]) => values.map((value) => this.bind(parameters, value)).join();
    return `(${names}) IN (${tuples.map(names.length === 1 ? tuple : (values) => `(${tuple(values)})`)})`;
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
      : (unmarked(this.table.dataSource.driver.preparePersistentValue(value, column)) ?? null);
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

/** The keys, then the columns of the set. */
export function selection({ keys, dialect }: KeyedTable, { columns }: UniqueSet): string {
  const selected = [...keys.map(({ column }) => column), ...columns];
  return selected.map((column, at) => `${quote(dialect, column.databaseName)} AS c${at}`).join();
}

function comparesExactly({ type }: ColumnMetadata): boolean {
  return type === 'bigint';
}

/** Undefined for values, such as dates, that a driver may read back in another form. */
function exactText(values: unknown[]): string | undefined {
  const texts = values.map((value) => {
    if (typeof value === 'string' || typeof value === 'number' || typeof value === 'bigint')
      return `${value}`;
    return value instanceof Uint8Array ? Buffer.from(value).toString('hex') : undefined;
  });
  if (texts.length === 1) return texts[0];
  return texts.includes(undefined) ? undefined : JSON.stringify(texts);
}
