// The types of TypeORM's private parts, and the ways to read them in each version.
import type {
  DataSource,
  EntityManager,
  EntityMetadata,
  InsertQueryBuilder,
  ObjectLiteral,
  QueryBuilder,
  QueryRunner,
} from 'typeorm';
import { FindOperator } from 'typeorm';
import type { MysqlPool, PostgresPool, SqliteDatabase } from '../../stores/index.js';
import { CLASSES, PATCHES } from './table.js';

export type ColumnMetadata = EntityMetadata['columns'][number];
export type Relation = EntityMetadata['relations'][number];
export type Builder = QueryBuilder<ObjectLiteral>;
export type InsertBuilder = InsertQueryBuilder<ObjectLiteral>;

export interface Subject {
  metadata: EntityMetadata;
  entity?: ObjectLiteral;
  recompute(): void;
}

export interface SubjectExecutorParts {
  queryRunner: QueryRunner;
  insertSubjects: Subject[];
  recompute(): void;
}

export type Alias = InsertBuilder['expressionMap']['aliases'][number];

export interface ResultTransformerParts {
  driver: DataSource['driver'];
  expressionMap: InsertBuilder['expressionMap'];
  extractEntityPrimaryIds(...args: unknown[]): object;
}

/** What a column is called in the rows that the driver gives. */
export const rawNameOf = (driver: DataSource['driver'], alias: Alias, column: ColumnMetadata) =>
  CLASSES.DriverUtils.buildAlias(driver, undefined, alias.name, column.databaseName);

interface DriverParts {
  options: { schema?: string; nativeBinding?: string; replication?: { master: unknown } };
  databaseConnection?: SqliteDatabase;
  master?: PostgresPool;
  pool?: MysqlPool;
  mysql: { createPool(options: unknown): MysqlPool };
  createConnectionOptions(options: unknown, credentials: unknown): unknown;
}

const driverOf = (dataSource: DataSource) => dataSource.driver as unknown as DriverParts;

export function driverOptionsOf(dataSource: DataSource): DriverParts['options'] {
  return driverOf(dataSource).options;
}

export function sqliteHandleOf(dataSource: DataSource): SqliteDatabase {
  return PATCHES.require(driverOf(dataSource).databaseConnection, 'Driver.databaseConnection');
}

export function postgresPoolOf(dataSource: DataSource): PostgresPool {
  return PATCHES.require(driverOf(dataSource).master, 'Driver.master');
}

export function mysqlPoolOf(dataSource: DataSource): MysqlPool {
  const driver = driverOf(dataSource);
  if (driver.pool) return driver.pool;
  // A pool opens nothing until it is used; this one only carries the primary's settings.
  const settings = driver.createConnectionOptions(driver.options, driver.options.replication?.master);
  return driver.mysql.createPool(settings);
}

/** A manager calls its data source `connection` before 1.0. */
export function partsOf(source: DataSource | EntityManager): {
  dataSource?: DataSource;
  runner?: QueryRunner;
} {
  const manager = source as
    | { dataSource?: DataSource; connection?: DataSource; queryRunner?: QueryRunner }
    | undefined;
  if (!manager || 'getMetadata' in Object(manager)) return { dataSource: source as DataSource };
  return { dataSource: manager.dataSource ?? manager.connection, runner: manager.queryRunner };
}

/** A builder calls its data source `connection` before 1.0. */
export function dataSourceOf(builder: Builder): DataSource {
  const { dataSource, connection } = builder as unknown as Record<string, DataSource | undefined>;
  return (dataSource ?? connection) as DataSource;
}

export function runnerOf(builder: InsertBuilder): QueryRunner | undefined {
  return (builder as unknown as { queryRunner?: QueryRunner }).queryRunner;
}

/** Parts of an insert that only some versions have. */
export function insertClausesOf({ expressionMap }: InsertBuilder): {
  insertFromSelect?: unknown;
  onConflict?: unknown;
} {
  return expressionMap as object;
}

/** `isTransactionActive` is already true while the outermost transaction is being begun. */
export function transactionDepth(runner: QueryRunner): number {
  return (runner as unknown as { transactionDepth: number }).transactionDepth;
}

/** A copy of a find operator, such as `In([…])`, with other operands. */
export function mapOperator(value: object, map: (operand: unknown) => unknown): unknown {
  // Not by its fields, which a request's body could imitate.
  if (!(value instanceof FindOperator)) return undefined;
  const { _value: operand } = value as unknown as { _value: unknown };
  return Object.assign(Object.create(Object.getPrototypeOf(value)), value, { _value: map(operand) });
}
