// Every private part of Drizzle that the adapter uses.
import {
  type Column,
  is,
  type Param,
  type Query,
  type SQL,
  type Table,
  type TablesRelationalConfig,
} from 'drizzle-orm';
import { MySqlDialect, getTableConfig as mysqlConfig } from 'drizzle-orm/mysql-core';
import { PgDialect, getTableConfig as pgConfig } from 'drizzle-orm/pg-core';
import { SQLiteDialect, getTableConfig as sqliteConfig } from 'drizzle-orm/sqlite-core';
import { invalidOption, readIntegersExactly, requirePart } from '../kit/index.js';
import type { SqlDialect } from '../stores/index.js';

export const VERSIONS = 'drizzle-orm 0.40 to 0.45';

export interface Builder {
  casing: { getColumnCasing(column: Column): string };
}

export type Values = Record<string, unknown>;

export interface Prepared {
  getQuery(): Query;
  execute(values?: Values): PromiseLike<unknown>;
}

export interface Session {
  dialect: Builder;
  prepareQuery(query: Query, ...rest: unknown[]): Prepared;
}

export interface Database {
  dialect: Builder;
  session: Session;
  resultKind?: 'sync' | 'async';
  $client?: object;
  $primary?: Database;
  $replicas?: Database[];
  _: { fullSchema: Values; schema?: TablesRelationalConfig };
}

export interface InsertConfig {
  table: Table;
  values: Record<string, Param | SQL | undefined>[];
  select?: boolean;
  onConflict?: unknown;
  ignore?: boolean;
  returning?: unknown;
}

/** Checks the parts that every use needs, so that a missing one is named at set-up. */
export function databaseOf(given: unknown): { db: Database; dialect: SqlDialect } {
  const db = given as Database | undefined;
  const dialect = is(db?.dialect, PgDialect)
    ? 'postgres'
    : is(db?.dialect, MySqlDialect)
      ? 'mysql'
      : is(db?.dialect, SQLiteDialect) && 'sqlite';
  if (!db || !dialect)
    throw invalidOption('db', given, 'the result of drizzle(…), on SQLite, MySQL or PostgreSQL');
  requirePart(db.dialect.casing, "the dialect's casing", VERSIONS);
  requirePart(db._?.fullSchema, 'db._.fullSchema', VERSIONS);
  return { db, dialect };
}

export function customTypeOf(column: Column): object | undefined {
  return (column as unknown as { config?: { customTypeParams?: object } }).config?.customTypeParams;
}

export interface TableConfig {
  name: string;
  schema?: string;
  foreignKeys: { reference(): { columns: readonly Column[]; foreignColumns: readonly Column[] } }[];
  primaryKeys: { columns: Column[] }[];
}

export function configOf(dialect: SqlDialect, table: Table): TableConfig {
  const read = { postgres: pgConfig, mysql: mysqlConfig, sqlite: sqliteConfig }[dialect];
  return (read as (table: Table) => TableConfig)(table);
}

/** What turns an expression's value into a property: a column, after `max(column)` or `mapWith(column)`. */
export function decoderOf(expression: SQL): unknown {
  return (expression as unknown as { decoder?: unknown }).decoder;
}

/** Each driver wraps the rows in its own way. */
export async function runRaw(session: Session, dialect: SqlDialect, query: Query): Promise<Values[]> {
  const prepared = session.prepareQuery(query, undefined, dialect === 'sqlite' ? 'all' : undefined, false);
  // Drizzle's own error says only that the query failed.
  const result = await prepared
    .execute()
    .then(undefined, (error: Error) => Promise.reject(error.cause ?? error));
  const { rows } = result as { rows?: Values[] };
  return rows ?? (dialect === 'mysql' ? (result as [Values[]])[0] : (result as Values[]));
}

/** mysql2 takes its options with each statement. */
export function askForBigNumbers(prepared: Prepared): void {
  const { query, rawQuery } = prepared as { query?: unknown; rawQuery?: unknown };
  for (const options of [query, rawQuery])
    if (typeof options === 'object' && options !== null) readIntegersExactly(options);
}
