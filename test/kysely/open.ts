import Database from 'better-sqlite3';
import { withKeys } from 'keyflake/kysely';
import { Kysely, MysqlDialect, PostgresDialect, SqliteDialect } from 'kysely';
import mysql from 'mysql2';
import pg from 'pg';

const ignore = () => {};

/** Pools have two connections. */
const CLIENTS = {
  sqlite: (url) => new Database(url.slice('sqlite:'.length), { timeout: 60_000 }),
  mysql: (uri) => mysql.createPool({ uri, connectionLimit: 2 }),
  // A pool hears only of its idle connections. One that breaks between two statements tells its own listeners.
  postgres: (connectionString) =>
    new pg.Pool({ connectionString, max: 2 })
      .on('error', ignore)
      .on('connect', (client) => client.on('error', ignore)),
};
const DIALECTS = { sqlite: SqliteDialect, mysql: MysqlDialect, postgres: PostgresDialect };

export function openKysely(kind, url, options, config = {}, adapter = withKeys) {
  const client = CLIENTS[kind](url);
  const dialect = new DIALECTS[kind]({ database: client, pool: client });
  return new Kysely({ dialect: adapter(dialect, { client, ...options }), ...config });
}

export const upsert = (kind, insert, column, set) =>
  kind === 'mysql'
    ? insert.onDuplicateKeyUpdate(set)
    : insert.onConflict((conflict) => conflict.column(column).doUpdateSet(set));
