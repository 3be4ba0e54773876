// Stand-ins: a local server imitates what a managed service is documented to do.
import { chmodSync } from 'node:fs';
import { createClient } from '@libsql/client';
import { drizzle } from 'drizzle-orm/libsql';
import { sqliteTable } from 'drizzle-orm/sqlite-core';
import { createTickets, recoverStore } from 'keyflake';
import { sqliteKey, withKeys } from 'keyflake/drizzle';
import { libsqlStore, mariadbStore, postgresStore, storeSchema } from 'keyflake/stores';
import mariadb from 'mariadb';
import pg from 'pg';
import { expect, onTestFinished, test, vi } from 'vitest';
import { describeOn, freshDatabase, inStore, sql, storeAt } from '../support/databases.js';
import { doctor } from '../support/doctor.js';
import { keyflake, recordEvents, typed } from '../support/helpers.js';

const strictOn = (store, options) => createTickets({ store, name: 'c', strict: true, ...options });

describeOn(['postgres'], 'a managed service', (kind) => {
  async function poolStore(url, settings) {
    const pool = new pg.Pool({ connectionString: url, ...settings }).on('error', () => {});
    const store = postgresStore(pool);
    onTestFinished(() => store.close().then(() => pool.end()));
    return store;
  }

  test('a part of the identity that comes to be refused is left out, with no loss', async () => {
    const url = await freshDatabase(kind);
    const user = new URL(url).pathname.slice(1);
    await sql(url, `CREATE USER ${user} PASSWORD 'pw'; GRANT ALL ON SCHEMA public TO ${user}`);
    onTestFinished(() => sql(url, `DROP OWNED BY ${user}; DROP USER ${user}`));
    const own = url.replace(/\/\/.*@/, `//${user}:pw@`);
    const tickets = strictOn(await storeAt(own));
    await tickets.next();
    await sql(url, 'REVOKE EXECUTE ON FUNCTION pg_current_wal_lsn FROM PUBLIC');
    expect(await tickets.next()).toBe(2n);
    expect((await doctor(own)).found).toEqual(['note hidden-timeline The database']);
  });

  test("Neon's own timeline shows a restore", async () => {
    const url = await freshDatabase(kind);
    const onTimeline = async (id) => {
      await sql(url, `ALTER DATABASE ${new URL(url).pathname.slice(1)} SET neon.timeline_id = '${id}'`);
      return strictOn(await storeAt(url)).next();
    };
    expect([await onTimeline('a'), await onTimeline('a'), await onTimeline('b')]).toEqual([1n, 2n, 5003n]);
  });

  test('doctor finds tables that the callers of an HTTP API may change', async () => {
    const url = await freshDatabase(kind);
    await strictOn(await storeAt(url)).next();
    await sql(inStore(url), 'CREATE ROLE web_anon; GRANT ALL ON keyflake_leases TO web_anon');
    onTestFinished(() => sql(url, 'DROP OWNED BY web_anon; DROP ROLE web_anon'));
    expect(await doctor(url)).toEqual({ code: 2, found: ['serious open-store keyflake.keyflake_leases'] });
    await sql(inStore(url), 'ALTER TABLE keyflake_leases ENABLE ROW LEVEL SECURITY');
    expect((await keyflake(['doctor', '--db', url])).stdout).toMatch(/^Nothing to mend.*disk snapshot/s);
  });

  test("an earlier store is found on the search path of a pool's onConnect, or without it", async () => {
    const onConnect = (client) => client.query('SET search_path = shop');
    for (const schema of ['shop', 'public']) {
      const url = await freshDatabase(kind);
      await sql(url, `CREATE SCHEMA shop; ${storeSchema(kind, { schema }).join(';')}`);
      await strictOn(await storeAt(`${url}?schema=${schema}`)).next();
      expect(await strictOn(await poolStore(url, { onConnect })).next()).toBe(2n);
    }
  });

  test('a counter that was raised by hand jumps once, by its real use', async () => {
    const url = await freshDatabase(kind);
    const tickets = strictOn(await storeAt(url), { max: 2 ** 31 - 1 });
    await tickets.next();
    await sql(inStore(url), 'UPDATE keyflake_counters SET last_ticket = 300000000');
    await sql(
      inStore(url),
      'ALTER TABLE keyflake_counters RENAME TO old; CREATE TABLE keyflake_counters (LIKE old INCLUDING ALL); INSERT INTO keyflake_counters TABLE old',
    );
    expect(await tickets.next()).toBe(300_005_001n);
  });
});

describeOn(['mariadb'], 'MariaDB', (kind) => {
  test('a pool with metaAsArray serves as a store', async () => {
    const pool = mariadb.createPool(
      `${(await freshDatabase(kind)).replace('mysql:', 'mariadb:')}&metaAsArray=true`,
    );
    const store = await mariadbStore(pool).finally(() => pool.end());
    onTestFinished(() => store.close());
    expect(await strictOn(store).nextBatch(2)).toEqual([1n, 2n]);
  });

  test("chmod on a table's file is no loss", async () => {
    const [url, events] = [await freshDatabase(kind), recordEvents()];
    const tickets = strictOn(await storeAt(url));
    await tickets.next();
    const dated =
      "SELECT CREATE_TIME AS at FROM information_schema.TABLES WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = 'keyflake_counters'";
    const [{ at }] = await sql(url, dated);
    const [{ file }] = await sql(
      inStore(url),
      "SELECT CONCAT(@@datadir, DATABASE(), '/keyflake_counters.frm') AS file",
    );
    await vi.waitUntil(() => Date.now() > at.getTime() + 2100, { timeout: 5000 });
    chmodSync(file, 0o600);
    await sql(inStore(url), 'FLUSH TABLES keyflake_counters');
    expect((await sql(url, dated))[0].at).not.toEqual(at);
    expect([await tickets.next(), await strictOn(await storeAt(url)).next(), events]).toEqual([2n, 3n, []]);
  });
});

/** A local file, behind a client that says it is something else. */
async function libsqlAs(parts) {
  const url = await freshDatabase('sqlite');
  await sql(url, 'CREATE TABLE item (id INTEGER PRIMARY KEY)');
  const client = createClient({ url: url.replace('sqlite:', 'file:') });
  onTestFinished(() => client.close());
  return Object.assign(client, parts);
}

test('on a libSQL server, the first insert may be in a transaction', async () => {
  const item = sqliteTable('item', { id: sqliteKey('ticket').primaryKey() });
  const client = await libsqlAs({ protocol: 'http' });
  const db = withKeys(drizzle(client, { schema: { item } }), { lease: { timeoutMs: 1000 } });
  expect(await db.transaction((tx) => tx.insert(item).values({}).returning())).toEqual([{ id: 1n }]);
});

test('a libSQL replica grants nothing that it cannot send to its server', async () => {
  const sync = vi.fn(async () => {});
  const tickets = strictOn(await libsqlStore(await libsqlAs({ sync })));
  expect(await tickets.next()).toBe(1n);
  sync.mockRejectedValue(new Error('offline'));
  await expect(tickets.next()).rejects.toEqual(typed('STORE_UNAVAILABLE', /offline/));
});

test('recovery can be called on a libSQL server', async () => {
  const store = await libsqlStore(await libsqlAs({ protocol: 'http' }));
  await strictOn(store).next();
  expect(await recoverStore(store, { jump: 100 })).toEqual([{ counter: 'c', from: 1n, to: 102n }]);
});
