// The store survives ordinary tools, and one that has gone is noticed.
import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import Database from 'better-sqlite3';
import { createTickets, recoverStore } from 'keyflake';
import { memoryStore, postgresStore, storeSchema } from 'keyflake/stores';
import pg from 'pg';
import { describe, expect, onTestFinished, test } from 'vitest';
import { BILLS, OPENERS } from '../gapless/bills.js';
import { run } from '../migrate/support.js';
import { describeOn, freshDatabase, sql, storeAt } from '../support/databases.js';
import { CLI, keyflake, typed } from '../support/helpers.js';
import { accountOn } from './accounts.js';
import { databaseWith, itemsTable, newItems, ORMS, openItems, storedIds } from './items.js';

const pathOf = (url) => url.slice('sqlite:'.length);
const nextTicket = async (url, options) =>
  createTickets({ store: await storeAt(url), name: 'c', ...options }).next();

describeOn(['postgres'], 'a new store', (kind) => {
  test.each(['new', 'earlier'])(
    "is closed to an HTTP API's role, as is the gapless table: %s",
    async (age) => {
      const url = await freshDatabase(kind);
      // Roles belong to the server, so this one stays.
      await sql(url, 'CREATE ROLE anon').catch(() => {});
      await sql(url, `ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO anon; ${BILLS[0]}`);
      const definitions = storeSchema(kind, { gapless: true }).filter((each) => each.startsWith('CREATE'));
      if (age === 'earlier') await sql(url, definitions.join(';'));
      for (const ticket of [{}, { gapless: true }]) {
        const bills = await OPENERS.kysely(kind, url, ticket);
        await bills.transaction((tx) => tx.insert([{ tenant: 'a' }])).finally(bills.close);
      }
      const tables = await sql(
        url,
        `SELECT CAST(CAST(oid AS regclass) AS text) AS name, has_table_privilege('anon', oid, 'SELECT, INSERT, UPDATE, DELETE') AS is_open
       FROM pg_class WHERE relkind = 'r' AND relname ~ '^(keyflake_|bill$)' ORDER BY relname`,
      );
      const home = age === 'new' ? 'keyflake.' : '';
      expect(tables.map(Object.values)).toEqual([
        ['bill', true],
        [`${home}keyflake_counters`, false],
        ['keyflake_gapless', false],
        [`${home}keyflake_leases`, false],
      ]);
    },
  );

  test('tells another role the GRANT that it needs', async () => {
    const url = await freshDatabase(kind);
    const app = await accountOn(kind, url);
    await nextTicket(url);
    const { code, message } = await nextTicket(app.url).catch((error) => error);
    expect(code).toBe('STORE_DENIED');
    await sql(url, /GRANT.*(?=\.$)/.exec(message)[0].replaceAll('<account>', app.name));
    expect(await nextTicket(app.url)).toBe(17n);
  });

  test('is not made under a publication of all tables, and its DDL is given', async () => {
    const url = await databaseWith(kind, `${BILLS[0]}; CREATE PUBLICATION everything FOR ALL TABLES`);
    const bills = await OPENERS.kysely(kind, url, { gapless: true });
    onTestFinished(bills.close);
    for (const write of [
      () => nextTicket(url),
      () => bills.transaction((tx) => tx.insert([{ tenant: 'a' }])),
    ]) {
      const { code, message } = await write().catch((error) => error);
      expect([code, message]).toEqual(['NOT_SET_UP', expect.stringContaining('subscriber')]);
      await sql(url, message.slice(message.indexOf('CREATE')));
      await write();
    }
  });

  test('is refused beside another that is in use, unless the client names its own', async () => {
    const url = await freshDatabase(kind);
    const pool = new pg.Pool({ connectionString: url });
    await nextTicket(url);
    const named = postgresStore(pool, { schema: 'public' });
    onTestFinished(() => named.close());
    expect(await createTickets({ store: named, name: 'c' }).next()).toBe(1n);
    await expect(nextTicket(url)).rejects.toEqual(typed('TWO_STORES'));
  });

  test('that took the place of a dropped one is found by a process that used the old', async () => {
    const url = await databaseWith(kind, storeSchema(kind).join(';'));
    const running = createTickets({ store: await storeAt(url), name: 'c', strict: true });
    await running.next();
    await sql(url, 'DROP TABLE keyflake_leases, keyflake_counters');
    await nextTicket(url, { name: 'other' });
    expect(await running.next()).toBeGreaterThan(5000n);
    expect(await sql(url, "SELECT to_regclass('public.keyflake_leases') AS old")).toEqual([{ old: null }]);
  });

  test('is made by "keyflake schema" only where the database has none', async () => {
    const url = await databaseWith(kind, storeSchema(kind).join(';'));
    await nextTicket(url);
    await sql(url, (await keyflake(['schema', 'postgres'])).stdout);
    expect([await nextTicket(url), await sql(url, "SELECT to_regnamespace('keyflake') AS own")]).toEqual([
      17n,
      [{ own: null }],
    ]);
  });
});

describeOn(['mysql', 'postgres'], 'a dropped store', (kind) => {
  test('makes a counter jump, past the blocks that processes still hold', async () => {
    const url = await databaseWith(kind, itemsTable());
    const running = await openItems('kysely', kind, url, 'ticket');
    await running.insert(newItems(1200));
    await running.insert(newItems());
    await sql(
      url,
      kind === 'mysql' ? 'DROP TABLE keyflake_leases, keyflake_counters' : 'DROP SCHEMA keyflake CASCADE',
    );
    await (await openItems('kysely', kind, url, 'ticket')).insert(newItems());
    await running.insert(newItems(5));
    expect((await storedIds(url)).slice(-3)).toEqual([1205n, 1206n, 1201n * 9n + 1n]);
  });
});

describe('a SQLite database', () => {
  async function backUp(url) {
    const copy = await freshDatabase('sqlite');
    const db = new Database(pathOf(url));
    await db.backup(pathOf(copy)).finally(() => db.close());
    return copy;
  }

  test.each(ORMS)(
    "that was copied without its store gives no deleted row's key again, through %s",
    async (orm) => {
      const url = await databaseWith('sqlite', itemsTable());
      const items = await openItems(orm, 'sqlite', url, { kind: 'ticket', strict: true });
      // The transactions of better-sqlite3 cannot wait.
      await (orm === 'drizzle'
        ? items.insert(newItems(3))
        : items.transaction((tx) => tx.insert(newItems(3))));
      await run(url, 'DELETE FROM "IntegerItem" WHERE id = 3');
      const copy = await backUp(url);
      await (await openItems(orm, 'sqlite', copy, { kind: 'ticket', strict: true })).insert(newItems());
      expect(await storedIds(copy)).toEqual([1n, 2n, 5003n]);
    },
  );

  test('that was copied without its store is refused a counter with no table, until it is told where to start', async () => {
    const url = await freshDatabase('sqlite');
    await nextTicket(url);
    const copy = await backUp(url);
    for (let start = 0; start < 2; start++)
      await expect(nextTicket(copy)).rejects.toEqual(typed('STORE_LOST', /startAbove/));
    expect(await nextTicket(copy, { startAbove: 16 })).toBeGreaterThan(16n);
    expect(await nextTicket(url)).toBe(17n);
  });

  test("keeps an application_id of the application's own", async () => {
    const url = await databaseWith('sqlite', 'PRAGMA application_id = 7');
    await nextTicket(url);
    expect(await sql(url, 'PRAGMA application_id')).toEqual([{ application_id: '7' }]);
  });

  test('that is a mount point is refused', async ({ skip }) => {
    const [outside, inside] = [
      await databaseWith('sqlite', itemsTable()),
      `${await freshDatabase('sqlite')} here`,
    ];
    writeFileSync(pathOf(inside), '');
    const script = 'mount --bind "$1" "$2" && shift 2 && "$@"';
    const mounted = (...command) =>
      spawnSync(
        'unshare',
        ['--mount', 'sh', '-c', script, 'sh', pathOf(outside), pathOf(inside), ...command],
        { encoding: 'utf8' },
      );
    skip(mounted('true').status !== 0, 'this account may not mount a file');
    expect(mounted(process.execPath, CLI, 'new', 'ticket', '--db', inside).stderr).toMatch(
      /Mount its folder/,
    );
  });
});

test('recovery names a store that has none', async () => {
  await expect(recoverStore(memoryStore())).rejects.toEqual(typed('UNSUPPORTED', /no recovery/));
});
