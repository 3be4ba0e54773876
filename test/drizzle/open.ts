import * as orm from 'drizzle-orm';
import * as my from 'drizzle-orm/mysql-core';
import * as pg from 'drizzle-orm/pg-core';
import * as lite from 'drizzle-orm/sqlite-core';
import { mysqlKey, pgKey, sqliteKey, withKeys } from 'keyflake/drizzle';

const onConflict = (insert, target, set) => insert.onConflictDoUpdate({ target, set });

export const DIALECTS = {
  sqlite: {
    key: sqliteKey,
    table: lite.sqliteTable,
    view: lite.sqliteView,
    text: lite.text,
    integer: lite.integer,
    upsert: onConflict,
  },
  postgres: {
    key: pgKey,
    table: pg.pgTable,
    view: pg.pgView,
    text: pg.text,
    integer: pg.integer,
    upsert: onConflict,
  },
  mysql: {
    key: mysqlKey,
    table: my.mysqlTable,
    view: my.mysqlView,
    text: () => my.varchar({ length: 400 }),
    integer: my.int,
    upsert: (insert, _, set) => insert.onDuplicateKeyUpdate({ set }),
  },
};

/** Each driver's module of Drizzle, and its client. Pools have two connections. */
const DRIVERS = {
  sqlite: async (url) => [
    await import('drizzle-orm/better-sqlite3'),
    new (await import('better-sqlite3')).default(url.slice('sqlite:'.length)),
  ],
  libsql: async (url) => [
    await import('drizzle-orm/libsql'),
    (await import('@libsql/client')).createClient({ url: url.replace('sqlite:', 'file:'), timeout: 60_000 }),
  ],
  mysql: async (uri) => [
    await import('drizzle-orm/mysql2'),
    (await import('mysql2/promise')).createPool({ uri, connectionLimit: 2 }),
  ],
  postgres: async (connectionString) => [
    await import('drizzle-orm/node-postgres'),
    // The database may be dropped while the pool's sockets are still closing.
    new (await import('pg')).default.Pool({ connectionString, max: 2 }).on('error', () => {}),
  ],
  'postgres.js': async (url) => [
    await import('drizzle-orm/postgres-js'),
    (await import('postgres')).default(url, { max: 2, onnotice() {} }),
  ],
};

export const IS_VERSION_1 = 'defineRelations' in orm;

/** What `drizzle(…)` takes. A schema's `relations` are for Drizzle 1.0. */
export function argumentsOf(client, { relations, ...schema }, config) {
  if (!IS_VERSION_1) return [client, { schema, mode: 'default', ...config }];
  return [{ client, relations: relations ?? orm.defineRelations(schema), ...config }];
}

export async function openDrizzle(driver, url, schema, options, config, adapter = withKeys) {
  const [{ drizzle }, client] = await DRIVERS[driver](url);
  const db = adapter(drizzle(...argumentsOf(client, schema, config)), options);
  return { db, close: async () => (client.end ? client.end() : client.close()) };
}
