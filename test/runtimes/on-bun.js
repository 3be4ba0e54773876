import { Database } from 'bun:sqlite';
import { drizzle } from 'drizzle-orm/bun-sqlite';
import { sqliteStore } from 'keyflake/stores';
import { storeSuite } from 'keyflake/testing';
import { SqliteDialect } from 'kysely';
import { throughDrizzle, throughKysely } from './shop.js';

const checks = [];
let files = 0;
storeSuite({
  test: (_, check) => checks.push(check),
  async open(count) {
    const file = `store${files++}.db`;
    return Array.from({ length: count }, () => sqliteStore(new Database(file)));
  },
});
for (const check of checks) await check();

/** Kysely's dialect is written for better-sqlite3. */
function asBetterSqlite(database) {
  function prepare(text) {
    const statement = database.prepare(text);
    const reader = statement.columnNames.length > 0;
    return { reader, all: (values) => statement.all(...values), run: (values) => statement.run(...values) };
  }
  return { prepare, close: () => database.close() };
}

const exact = new Database('kysely.db', { safeIntegers: true });
console.log(
  JSON.stringify({
    checks: checks.length,
    drizzle: await throughDrizzle(drizzle, new Database('drizzle.db'), 2),
    kysely: await throughKysely(new SqliteDialect({ database: asBetterSqlite(exact) }), exact, 'snowflake'),
  }),
);
