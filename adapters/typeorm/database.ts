// Which database a data source is on, and its default store.
import type { DataSource, QueryRunner } from 'typeorm';
import { KeyflakeError } from '../kit/index.js';
import { type KeyStore, mysqlStore, postgresStore, type SqlDialect, sqliteStore } from '../stores/index.js';
import type { ColumnCodec } from './declare/column-codec.js';
import { driverOptionsOf, mysqlPoolOf, postgresPoolOf, sqliteHandleOf } from './patches/internals.js';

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
export function checkDriver(dataSource: DataSource, fields: ColumnCodec[]): void {
  const { type } = dataSource.options;
  const beyond = fields.find(({ spec }) => spec.type === 'integer' || spec.binary);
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
      return postgresStore(postgresPoolOf(dataSource), { home: schema });
    case 'mysql':
      return mysqlStore(mysqlPoolOf(dataSource));
  }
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
