import { migration, run, runScript } from '../migrate/support.js';
import { freshDatabase } from '../support/databases.js';
import { CLI, succeed } from '../support/helpers.js';

export const SERVERS = ['postgres', 'mysql', 'mariadb'];

export const schemaScript = (url, ...flags) => succeed('node', [CLI, 'schema', '--db', url, ...flags]);

export const addDefault = async (url, table, ...flags) =>
  runScript(
    url,
    await migration(url, '--table', table, '--to', 'snowflake', '--default', '--no-last-insert-id', ...flags),
  );

/** A table `item` whose key the database makes. `before` runs on the empty database. */
export async function itemDatabase(kind, before = () => {}) {
  const url = await freshDatabase(kind);
  await before(url);
  await run(url, 'CREATE TABLE item (id BIGINT PRIMARY KEY, n INT)');
  await addDefault(url, 'item');
  return url;
}

/** Selects `count` rows as the column `n`; `count` is at most a million. */
export function numbers(count) {
  const digit = `(${Array.from({ length: 10 }, (_, value) => `SELECT ${value} AS d`).join(' UNION ALL ')})`;
  const places = Array.from({ length: `${count - 1}`.length }, (_, place) => place);
  const sum = places.map((place) => `p${place}.d * ${10 ** place}`).join(' + ');
  return `SELECT ${sum} AS n FROM ${places.map((place) => `${digit} AS p${place}`).join(', ')} WHERE ${sum} < ${count}`;
}

/** PostgreSQL: the sequence that keeps ids up with the clock. */
export const SHIFT = "(SELECT oid FROM pg_class WHERE relkind = 'S' AND relname LIKE '%shift')";
