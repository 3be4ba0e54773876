import { setTimeout as sleep } from 'node:timers/promises';
import { createSnowflake, createTickets, leaseSnowflake } from 'keyflake';
import { memoryStore, mysqlStore, postgresStore, sqlStore } from 'keyflake/stores';
import mysql from 'mysql2/promise';
import pg from 'pg';
import { expect, onTestFinished, test } from 'vitest';
import { describeOn, freshDatabase, inStore, sql, storeAt } from '../support/databases.js';
import {
  expectAscending,
  expectDistinct,
  faultyLink,
  recordEvents,
  times,
  typed,
} from '../support/helpers.js';

const SERVERS = ['mysql', 'mariadb', 'postgres'];

const poolOn = (kind, url, options) =>
  kind === 'postgres' ? new pg.Pool({ connectionString: url, ...options }) : mysql.createPool(url);
const storeOn = (kind, pool) => (kind === 'postgres' ? postgresStore : mysqlStore)(pool);

/** Runs the statements on a connection that stays open until the test ends. */
async function holdOpen(kind, url, ...statements) {
  const pool = poolOn(kind, url);
  const connection = await (kind === 'postgres' ? pool.connect() : pool.getConnection());
  onTestFinished(async () => {
    connection.release(true);
    await pool.end();
  });
  for (const statement of statements) await connection.query(statement);
}

async function waitingOnLocks(kind, url) {
  const query =
    kind === 'postgres'
      ? "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
      : "SELECT 1 FROM information_schema.processlist WHERE db = DATABASE() AND id <> CONNECTION_ID() AND info LIKE '%keyflake_counters%'";
  return (await sql(url, query)).length;
}

describeOn(SERVERS, "the store's connection", (kind) => {
  test.each([
    ['row', ['BEGIN', 'SELECT * FROM keyflake_counters FOR UPDATE']],
    [
      'table',
      kind === 'postgres' ? ['BEGIN', 'LOCK keyflake_counters'] : ['LOCK TABLES keyflake_counters WRITE'],
    ],
  ])('a locked counter %s leaves nothing waiting, and holds up no renewal', async (_, locking) => {
    const url = await freshDatabase(kind);
    const store = await storeAt(url);
    const tickets = createTickets({ store, name: 'c', strict: true, timeoutMs: 2500 });
    await tickets.next();
    const ids = await leaseSnowflake({ store, leaseMs: 900, timeoutMs: 8000 });
    onTestFinished(() => ids.close());
    await holdOpen(kind, inStore(url), ...locking);
    const events = recordEvents();
    const deadline = createTickets({ store, name: 'c', strict: true, timeoutMs: 60_000 })
      .next()
      .catch(() => {});
    await expect(tickets.next()).rejects.toEqual(typed('STORE_TIMEOUT', /locks/));
    await expect.poll(() => events.map((event) => event.type)).toContain('lease-renewed');
    expect(events.filter((event) => event.type === 'lease-error')).toEqual([]);
    await ids.close();
    await store.close();
    await deadline;
    await expect.poll(() => waitingOnLocks(kind, url), { timeout: 10_000 }).toBe(0);
  });

  test('does not outlive a generator that was closed', async () => {
    const link = await faultyLink(await freshDatabase(kind));
    for (let round = 0; round < 5; round++) {
      const pool = poolOn(kind, link.url);
      await (await leaseSnowflake({ store: storeOn(kind, pool) })).close();
      await pool.end();
    }
    await expect.poll(() => link.open.size, { timeout: 10_000 }).toBe(0);
  });

  test('is one for all stores with the same settings', async () => {
    const link = await faultyLink(await freshDatabase(kind));
    const stores = times(20, () => storeOn(kind, poolOn(kind, link.url)));
    onTestFinished(() => stores[0].close());
    expectDistinct(await Promise.all(stores.map((store) => createTickets({ store, name: 'c' }).next())), 20);
    expect(link.accepted).toBe(1);
  });

  test('is replaced unseen when the network has dropped it', async () => {
    const link = await faultyLink(await freshDatabase(kind));
    const tickets = createTickets({ store: await storeAt(link.url), name: 'c', strict: true });
    await tickets.next();
    link.forget();
    await sleep(600);
    expect(await tickets.next()).toBe(2n);
  });

  test('reads no more for a renewal when the table is large', async () => {
    const url = await freshDatabase(kind);
    const link = await faultyLink(url);
    const ids = await leaseSnowflake({ store: await storeAt(link.url), layout: 'sonyflake', leaseMs: 300 });
    onTestFinished(() => ids.close());
    const rows = times(64_000, (index) => `('default', ${1500 + index}, 1, 'token', '', 'layout')`);
    await sql(inStore(url), `INSERT INTO keyflake_leases VALUES ${rows}`);
    const [events, before] = [recordEvents(), link.bytesBack];
    await expect
      .poll(() => events.filter((event) => event.type === 'lease-renewed').length)
      .toBeGreaterThan(2);
    expect((link.bytesBack - before) / events.length).toBeLessThan(5000);
  });
});

describeOn(['postgres'], 'on pg', (kind) => {
  test('binary results make no difference', async () => {
    const store = postgresStore(poolOn(kind, await freshDatabase(kind), { binary: true }));
    const ids = await leaseSnowflake({ store });
    expect(await createTickets({ store, name: 'c', startAbove: 2n ** 60n }).next()).toBe(2n ** 60n + 1n);
    await ids.close();
  });

  test('a read-only server is named as such', async () => {
    const options = '-c default_transaction_read_only=on';
    const store = postgresStore(poolOn(kind, await freshDatabase(kind), { options }));
    await expect(leaseSnowflake({ store })).rejects.toEqual(
      typed('STORE_UNAVAILABLE', /read-only.*Use the primary/),
    );
  });

  test('a driver of your own is one function, and its idle connection is closed', async () => {
    const link = await faultyLink(await freshDatabase(kind));
    async function connect() {
      const client = new pg.Client(link.url);
      await client.connect();
      return {
        async query(text, values) {
          const { rows, rowCount } = await client.query({ text, values, rowMode: 'array' });
          return { rows, changed: rowCount };
        },
        close: () => client.end(),
      };
    }
    await sql(link.url, `CREATE SCHEMA "it's ? $1 \\"`);
    const store = sqlStore({ dialect: 'PostgreSQL', connect, schema: "it's ? $1 \\" });
    await (await leaseSnowflake({ store })).close();
    const tickets = createTickets({ store, name: 'c', strict: true });
    expect(await tickets.next()).toBe(1n);
    await expect.poll(() => link.open.size).toBe(0);
    expect(await tickets.next()).toBe(2n);
    const same = postgresStore(poolOn(kind, link.url), { schema: "it's ? $1 \\" });
    expect(await createTickets({ store: same, name: 'c', strict: true }).next()).toBe(3n);
    await Promise.all([store.close(), same.close()]);
  });
});

test.each([
  ['leased', () => leaseSnowflake({ store: memoryStore(), layout: 'sonyflake' })],
  ['fixed', () => createSnowflake({ workerId: 4000, layout: 'sonyflake' })],
])('a %s batch that must wait for the clock lets other work run', async (_, open) => {
  const ids = await open();
  let turns = 0;
  const timer = setInterval(() => turns++, 1);
  const batch = await ids.nextBatchAsync(35_000).finally(() => clearInterval(timer));
  expect(turns).toBeGreaterThan(0);
  expectAscending(batch);
});
