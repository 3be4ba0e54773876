// Picks the store for a user who gave none.
import { KeyflakeError, show } from '../../src/errors.js';
import type { KeyStore } from '../../src/store/key-store.js';
import { d1Store, isD1Binding } from './d1.js';
import { isLibsqlClient, libsqlStore } from './libsql.js';
import { mysqlStore } from './mysql.js';
import type { MysqlPool } from './mysql-connection.js';
import { isPgliteDatabase, pgliteStore } from './pglite.js';
import { type PostgresPool, postgresStore } from './postgres.js';
import { isPostgresJsClient, postgresJsStore } from './postgres-js.js';
import { isSqliteDatabase, sqliteStore } from './sqlite.js';

/** The store that suits a driver's pool or database, for libraries that run on many drivers. */
export async function defaultStore(client: unknown): Promise<KeyStore> {
  if (isSqliteDatabase(client)) return sqliteStore(client);
  if (isLibsqlClient(client)) return libsqlStore(client);
  if (isD1Binding(client)) return d1Store(client);
  if (isPgliteDatabase(client)) return pgliteStore(client);
  if (isPostgresJsClient(client)) return postgresJsStore(client);
  if (typeof client === 'object' && client !== null) {
    if ('Client' in client) return postgresStore(client as unknown as PostgresPool);
    if ('getConnection' in client) return mysqlStore(client as MysqlPool);
  }
  throw new KeyflakeError(
    'NOT_SET_UP',
    `Snowflakes and tickets need a connection of their own, and keyflake cannot open one from ${show(client)}. Use a pool of pg or mysql2, or postgres.js, better-sqlite3, node:sqlite, bun:sqlite, libsql, D1 or PGlite; or pass a store from "keyflake/stores".`,
  );
}
