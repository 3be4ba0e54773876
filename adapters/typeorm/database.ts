import type { DataSource } from 'typeorm';
import { KeyflakeError } from '../../src/errors.js';
import type { KeyStore } from '../../src/store/key-store.js';
import type { SqlDialect } from '../stores/dialects/dialect.js';
import { mysqlStore } from '../stores/mysql.js';
import { postgresStore } from '../stores/postgres.js';
import { sqliteStore } from '../stores/sqlite.js';

const DIALECTS: Record<string, SqlDialect> = {
  'better-sqlite3': 'sqlite',
  mariadb: 'mysql',
  mysql: 'mysql',
  postgres: 'postgres',
};

export function dialectOf({ options: { type } }: DataSource): SqlDialect {
  const dialect = DIALECTS[type];
  if (dialect) return dialect;
  throw new KeyflakeError(
    'UNSUPPORTED',
    type === 'mongodb'
      ? 'The key decorators do not work on TypeORM\'s MongoDB driver. Declare the key with @ObjectIdColumn(), and put pkFactory: pkFactory("objectid") from "keyflake/mongodb" in the options; for other keys use keyedCollection() from there.'
      : `The key decorators do not work on TypeORM's "${type}" driver. Use one of ${Object.keys(DIALECTS).join(', ')}.`,
  );
}

/** A store on the data source's primary. */
export function storeOf(dataSource: DataSource): KeyStore {
  const driver = Object(dataSource.driver);
  const { options } = driver;
  switch (dialectOf(dataSource)) {
    case 'sqlite':
      return sqliteStore(driver.databaseConnection, { nativeBinding: options.nativeBinding });
    case 'postgres':
      return postgresStore(driver.master, { schema: options.schema });
    case 'mysql':
      // A pool opens nothing until it is used; this one only carries the primary's settings.
      return mysqlStore(
        driver.pool ??
          driver.mysql.createPool(driver.createConnectionOptions(options, options.replication.master)),
      );
  }
}

/** The schema or, on MySQL, the database that the options name for tables that name none. */
export function homeOf({ options, driver }: DataSource): string | undefined {
  return options.type === 'postgres' ? options.schema : driver.database;
}
