import type { DataSource, QueryRunner } from 'typeorm';
import { KeyflakeError, onceFor, sqlAccess, type TableAccess } from '../kit/index.js';
import { type KeyStore, mysqlStore, postgresStore, type SqlDialect, sqliteStore } from '../stores/index.js';
import { driverOptionsOf, mysqlPoolOf, postgresPoolOf, sqliteHandleOf } from './internals.js';
import type { KeyColumnField } from './key-column.js';

/** The drivers that read 64-bit integers exactly, and that a store can be opened on. */
const DIALECTS: Record<string, SqlDialect> = {
  'better-sqlite3': 'sqlite',
  mariadb: 'mysql',
  mysql: 'mysql',
  postgres: 'postgres',
};

export const hasStore = ({ options: { type } }: DataSource) => type in DIALECTS;

/** Any other driver gets the plainest SQL. */
export function dialectOf({ options: { type } }: DataSource): SqlDialect {
  return DIALECTS[type] ?? (type === 'aurora-mysql' ? 'mysql' : 'sqlite');
}

/** Keys that are text work on every SQL driver. */
export function checkDriver(dataSource: DataSource, fields: KeyColumnField[]): void {
  const { type } = dataSource.options;
  const beyond = fields.find(({ spec, definition }) => spec.type === 'integer' || definition.binary);
  if (type !== 'mongodb' && (hasStore(dataSource) || !beyond)) return;
  throw new KeyflakeError(
    'UNSUPPORTED',
    type === 'mongodb'
      ? 'The key decorators do not work on TypeORM\'s MongoDB driver. Declare the key with @ObjectIdColumn(), and put pkFactory: pkFactory("objectid") from "keyflake/mongodb" in the options; for other keys use keyedCollection() from there.'
      : `${beyond?.label} is an integer or binary key, and on TypeORM's "${type}" driver only text keys work, such as a UUID or a ULID. Use one of those, or one of the drivers ${Object.keys(DIALECTS).join(', ')}.`,
  );
}

/** A store on the data source's primary. */
export function storeOf(dataSource: DataSource): KeyStore {
  const { schema, nativeBinding } = driverOptionsOf(dataSource);
  switch (dialectOf(dataSource)) {
    case 'sqlite':
      return sqliteStore(sqliteHandleOf(dataSource), { nativeBinding });
    case 'postgres':
      return postgresStore(postgresPoolOf(dataSource), { schema });
    case 'mysql':
      return mysqlStore(mysqlPoolOf(dataSource));
  }
}

/** The schema or, on MySQL, the database that the options name for tables that name none. */
export function homeOf({ options, driver }: DataSource): string | undefined {
  return options.type === 'postgres' ? options.schema : driver.database;
}

/** Reads on the given runner, so as to see its transaction, or else on the primary. */
export async function onPrimary<T>(
  dataSource: DataSource,
  given: QueryRunner | undefined,
  read: (runner: QueryRunner) => Promise<T>,
): Promise<T> {
  const runner = given ?? dataSource.createQueryRunner('master');
  try {
    return await read(runner);
  } finally {
    if (!given) await runner.release();
  }
}

/** A runner says that its transaction is active until the server has answered COMMIT or ROLLBACK, which is too long. */
export const openTransactions = onceFor(
  globalThis,
  'typeorm-transactions',
  () => new WeakMap<QueryRunner, object>(),
);

export function accessTo(dataSource: DataSource, runner?: QueryRunner): TableAccess {
  return sqlAccess({
    dialect: dialectOf(dataSource),
    query: (sql, values) => onPrimary(dataSource, runner, (own) => own.query(sql, values)),
    get transaction() {
      return runner?.isTransactionActive ? openTransactions.get(runner) : undefined;
    },
  });
}
