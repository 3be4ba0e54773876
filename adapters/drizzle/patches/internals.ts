// The types of Drizzle's private parts, and the ways to read them.
import {
  Column,
  getTableName,
  getViewName,
  getViewSelectedFields,
  is,
  Param,
  type Query,
  type SQL,
  type Table,
  type TablesRelationalConfig,
  View,
} from 'drizzle-orm';
import { MySqlDialect, getTableConfig as mysqlConfig } from 'drizzle-orm/mysql-core';
import { PgDialect, getTableConfig as pgConfig } from 'drizzle-orm/pg-core';
import { SQLiteDialect, getTableConfig as sqliteConfig } from 'drizzle-orm/sqlite-core';
import { bindIntegersExactly, invalidOption, readIntegersExactly } from '../../kit/index.js';
import type { SqlDialect } from '../../stores/index.js';

export interface Builder {
  casing?: { getColumnCasing(column: Column): string };
}

export type Values = Record<string, unknown>;

export interface Prepared {
  getQuery(): Query;
  execute(values?: Values): PromiseLike<unknown>;
  /** SQLite only. */
  all?(values?: Values): unknown;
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
  _: { fullSchema?: Values; schema?: TablesRelationalConfig; relations?: Values };
}

export interface InsertConfig {
  table: Table;
  /** Before 1.0, each value is inside a Param. */
  values: Values[];
  /** From 1.0, an insert may name its columns. */
  columnList?: string[];
  select?: boolean;
  withList?: unknown;
  onConflict?: unknown;
  ignore?: boolean;
  returning?: unknown;
}

const BUILDERS = { postgres: PgDialect, mysql: MySqlDialect, sqlite: SQLiteDialect };

export function databaseOf(given: unknown): { db: Database; dialect: SqlDialect } {
  const db = given as Database | undefined;
  const dialect = (Object.keys(BUILDERS) as SqlDialect[]).find((name) => is(db?.dialect, BUILDERS[name]));
  if (db && dialect) return { db, dialect };
  throw invalidOption('db', given, 'the result of drizzle(…), on SQLite, MySQL or PostgreSQL');
}

/** What a column shares with the aliases that Drizzle makes of it. */
export function identityOf(column: Column): object {
  const { config } = column as unknown as { config?: { customTypeParams?: object } };
  return config?.customTypeParams ?? config ?? column;
}

/** Makes a built column convert as a custom type with these parameters would. */
export function replaceConverters(
  column: Column,
  converters: Record<'toDriver' | 'fromDriver' | 'forJsonSelect', unknown>,
): void {
  Object.assign(column, {
    // A builder that two tables share gives both one config.
    config: { ...identityOf(column) },
    mapToDriverValue: converters.toDriver,
    mapFromDriverValue: converters.fromDriver,
    // drizzle-zod goes by this.
    dataType: 'string',
    // From 1.0, a codec would make a number of the value first.
    codec: undefined,
    jsonSelectIdentifier: converters.forJsonSelect,
  });
}

/** A view that a query builder made has the columns of its tables, which convert as they do there. */
export function isDeclaredView(given: unknown): given is Table {
  if (!is(given, View)) return false;
  const fields = Object.values(getViewSelectedFields(given));
  return fields.every((field) => is(field, Column) && getTableName(field.table) === getViewName(given));
}

/** An alias passes on the real table's second list of columns as it is. */
export function originalOf(column: Column): Table {
  const extra = (column.table as unknown as Record<symbol, Record<string, Column> | undefined>)[
    Symbol.for('drizzle:ExtraConfigColumns')
  ];
  return Object.values(extra ?? {})[0]?.table ?? column.table;
}

export interface Link {
  columns: readonly Column[];
  foreignColumns: readonly Column[];
}

interface TableConfig {
  name: string;
  schema?: string;
  foreignKeys: { reference(): Link }[];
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

/** Drizzle's cache hashes parameters as JSON, which has no bigint. mysql2 writes such an object as its digits. */
export function cacheable(session: Session, query: Query): Query {
  const { cache, client } = session as { cache?: object; client?: object };
  if (!cache || cache.constructor.name === 'NoopCache' || !client || !('escapeId' in client)) return query;
  const asDigits = (value: unknown) =>
    typeof value === 'bigint' ? { toSqlString: () => `${value}`, toJSON: () => `${value}` } : value;
  const params = query.params.map((each) =>
    is(each, Param)
      ? new Param(each.value, { mapToDriverValue: (value) => asDigits(each.encoder.mapToDriverValue(value)) })
      : asDigits(each),
  );
  return { ...query, params };
}

/** mysql2 takes its options with each statement. */
export function askForBigNumbers(session: Session, prepared: Prepared): void {
  bindIntegersExactly((session as { client?: object }).client ?? {});
  const { query, rawQuery } = prepared as { query?: unknown; rawQuery?: unknown };
  for (const options of [query, rawQuery])
    if (typeof options === 'object' && options !== null) readIntegersExactly(options);
}
