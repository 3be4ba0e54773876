// Runs the manual's blocks of shell and of SQL, with a real database in place of the one that they name.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { flickrTickets } from 'keyflake/flickr';
import * as forTypeorm from 'keyflake/typeorm';
import mysql from 'mysql2/promise';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startMysqld } from '../../cli/bench/servers/mysqld.js';
import { openShop } from '../stored-data/shop.js';
import { describeOn, freshDatabase, scratchFolder, sql } from '../support/databases.js';
import { CLI, succeed } from '../support/helpers.js';
import { locate } from '../support/servers.js';
import { blocksOf } from './pages.js';

const PAGES = [
  'guide/moving-a-table',
  'guide/running-it',
  'guide/choosing-a-key',
  'reference/keys-from-sql',
  'reference/operations',
];
const blocksIn = (page, wanted) =>
  blocksOf(`docs/${page}.md`).flatMap(({ language, code }) => (language === wanted ? [code] : []));
const scriptsFor = (scheme) =>
  PAGES.flatMap((page) => blocksIn(page, 'sh')).filter(
    (code) => code.includes('mysql://') === (scheme === 'mysql'),
  );

async function shopOn(kind) {
  const url = await freshDatabase(kind);
  const id = kind === 'postgres' ? 'serial' : 'int AUTO_INCREMENT';
  for (const table of ['orders', 'customers']) {
    await sql(url, `CREATE TABLE ${table} (id ${id} PRIMARY KEY, note text)`);
    await sql(url, `INSERT INTO ${table} (note) VALUES ('kept')`);
  }
  return url;
}

async function expectToRun(script, url, cwd) {
  const local = script
    .replaceAll('npx keyflake', `node ${CLI}`)
    .replace(' bench ', ' bench --rows 2000 --repeats 1 --keys snowflake ')
    .replace(/\w+:\/\/localhost\/\w+|(?<=psql.* )shop\b/g, '"$URL"');
  await succeed('bash', ['-e', '-o', 'pipefail', '-c', local], {
    cwd,
    env: { ...process.env, URL: url, HOME: cwd },
  });
  expect(await sql(url, 'SELECT note FROM orders')).toEqual([{ note: 'kept' }]);
  // Only a migration has to leave the key wide.
  const storing = sql(url, 'INSERT INTO orders (id) VALUES (794354201395200009)');
  expect(
    await storing.then(
      () => true,
      () => false,
    ),
  ).toBe(script.includes(' migrate '));
}

describeOn(['postgres'], 'the manual', (kind) => {
  test.each(scriptsFor('postgres'))('runs %s', async (script) =>
    expectToRun(script, await shopOn(kind), scratchFolder()),
  );

  test("moves a store of 1.2.0 out of Prisma 8's way, and its counters go on", async () => {
    const url = await freshDatabase(kind);
    await sql(url, readFileSync('test/stored-data/1.2.0/postgres.sql', 'utf8'));
    await sql(url, blocksIn('guide/prisma8', 'sql')[0]);
    const { sales, close } = await openShop(forTypeorm, url, '1.2.0');
    onTestFinished(close);
    expect(Number((await sales.save({ tenant: 1 })).number)).toBeGreaterThan(16);
    expect(await sql(url, "SELECT to_regclass('public.keyflake_counters') AS old")).toEqual([{ old: null }]);
  });
});

describeOn(['mariadb'], 'the manual', (kind) => {
  test.runIf(locate('pt-online-schema-change') || process.env.CI).each(scriptsFor('mysql'))(
    'runs %s',
    async (script) => {
      const [url, home] = [await shopOn(kind), scratchFolder()];
      const { username, password, hostname, port } = new URL(url);
      writeFileSync(
        join(home, '.my.cnf'),
        `[client]\nuser=${username}\npassword=${password}\nhost=${hostname}\nport=${port}\n`,
      );
      await expectToRun(script, url, home);
    },
  );
});

describe.runIf(locate('mysqld') || process.env.CI)('the manual', () => {
  test('sets up a Flickr server', async () => {
    const server = await startMysqld();
    onTestFinished(() => server.stop());
    for (const statement of blocksIn('reference/api', 'sql')[0].split(';').slice(0, -1))
      await sql(server.url, statement);
    const pool = mysql.createPool(server.url);
    const tickets = await flickrTickets({ servers: [pool], table: 'Tickets64' });
    expect([await tickets.next(), await tickets.next()]).toEqual([1n, 3n]);
    await tickets.close();
    await pool.end();
  });
});
