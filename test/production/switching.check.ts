// Two real servers, and an application that moves from one to the other or writes to both.
import { setTimeout as sleep } from 'node:timers/promises';
import { createTickets, decodeSnowflake, leaseSnowflake } from 'keyflake';
import { withKeys } from 'keyflake/kysely';
import { storeSchema } from 'keyflake/stores';
import { Kysely, PostgresDialect } from 'kysely';
import pg from 'pg';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startPostgres } from '../../cli/bench/servers/postgres.js';
import { mysqlNodes } from '../clusters/mysql-nodes.js';
import { apart, inStore, sql, storeAt } from '../support/databases.js';
import { doctor } from '../support/doctor.js';
import { expectDistinct, faultyLink, keyflake, times, typed } from '../support/helpers.js';
import { locate, startStandby } from '../support/servers.js';

const ITEM = 'CREATE TABLE item (id INTEGER PRIMARY KEY)';
const strictAt = async (url) => createTickets({ store: await storeAt(url), name: 'c', strict: true });

const asApp = ({ url }) => url.replace(/\/\/.*@/, '//app:pw@');

function own(server) {
  onTestFinished(() => server.stop());
  return server;
}

/** A process whose pool keeps no connection for more than a second. */
function application(url) {
  const pool = new pg.Pool({ connectionString: apart(url), maxLifetimeSeconds: 1 });
  const tables = { item: { kind: 'ticket', as: 'number' } };
  const db = new Kysely({ dialect: withKeys(new PostgresDialect({ pool }), { client: pool, tables }) });
  onTestFinished(() => db.destroy());
  return async (count) => {
    const ids = [];
    while (ids.length < count)
      ids.push((await db.insertInto('item').defaultValues().returning('id').executeTakeFirst()).id);
    return ids;
  };
}

async function subscribed(tables, schemaOnTarget = []) {
  const [source, target] = await Promise.all(
    times(2, async () => own(await startPostgres(['-c', 'wal_level=logical']))),
  );
  for (const { url } of [source, target]) await sql(url, [ITEM, ...schemaOnTarget].join(';'));
  await sql(source.url, `CREATE PUBLICATION shop FOR ${tables}`);
  await sql(target.url, `CREATE SUBSCRIPTION shop CONNECTION '${source.url}' PUBLICATION shop`);
  const count = async ({ url }) => (await sql(url, 'SELECT count(*) FROM item'))[0].count;
  const caughtUp = async () => expect.poll(() => count(target)).toBe(await count(source));
  return { source, target, caughtUp };
}

describe.runIf(locate('postgres'))('PostgreSQL', () => {
  test('after a switch by address, the store leaves the old server with the pool', async () => {
    const { source, target, caughtUp } = await subscribed('ALL TABLES', storeSchema('postgres'));
    for (const { url } of [source, target]) await sql(url, "CREATE USER app SUPERUSER PASSWORD 'pw'");
    const address = await faultyLink(asApp(source));
    const old = application(address.url);
    const ids = await old(100);
    await caughtUp();
    address.target = new URL(target.url);
    await sleep(1100);
    const [{ last_ticket: leftAt }] = await sql(inStore(source.url), 'TABLE keyflake_counters');
    const late = application(address.url);
    ids.push(...(await Promise.all([old(3000), late(300)])).flat());
    expectDistinct(ids, 3400);
    expect(await sql(inStore(source.url), 'TABLE keyflake_counters')).toMatchObject([
      { last_ticket: leftAt },
    ]);
  });

  test("a subscriber without keyflake's tables starts past the blocks and leases in hand", async () => {
    const { source, target, caughtUp } = await subscribed('TABLE item');
    await application(source.url)(3000);
    const held = await leaseSnowflake({ store: await storeAt(source.url) });
    onTestFinished(() => held.close());
    await caughtUp();
    expect((await doctor(source.url)).found).toEqual(['warning unpublished-store Publication "shop"']);

    const [{ last_ticket: reserved }] = await sql(inStore(source.url), 'TABLE keyflake_counters');
    expect((await application(target.url)(1))[0]).toBeGreaterThan(Number(reserved));
    const newcomer = await leaseSnowflake({ store: await storeAt(target.url) });
    onTestFinished(() => newcomer.close());
    expect(decodeSnowflake(newcomer.next()).time > held.status().leasedUntil).toBe(true);
  });

  test('tables that would stall a subscriber are told of, and are not made', async () => {
    const { source } = await subscribed('ALL TABLES');
    expect((await doctor(source.url)).found).toEqual(['warning published-store Publication "shop"']);
    await expect((await strictAt(source.url)).next()).rejects.toThrow(/stops replicating.*CREATE TABLE/s);
  });

  test('a promotion is seen where the timeline is refused', async () => {
    const primary = own(await startPostgres());
    await sql(
      primary.url,
      "CREATE USER app PASSWORD 'pw'; GRANT ALL ON SCHEMA public TO app; REVOKE EXECUTE ON FUNCTION pg_current_wal_lsn FROM PUBLIC",
    );
    const early = await strictAt(asApp(primary));
    await early.next();
    const standby = own(await startStandby(new URL(primary.url)));
    await sql(standby.url, 'SELECT pg_promote()');
    const forgotten = await early.nextBatch(100);
    expect(await (await strictAt(asApp(standby))).next()).toBeGreaterThan(forgotten.at(-1));
  });

  test('doctor raises no alarm for the fsync setting of Neon', async () => {
    const { url } = own(await startPostgres(['-c', 'fsync=off']));
    expect((await doctor(url)).code).toBe(2);
    await sql(url, "ALTER DATABASE postgres SET neon.timeline_id = 'a'");
    expect(await doctor(url)).toEqual({ code: 0, found: [] });
  });
});

test.runIf(locate('mysqld'))('two MySQL primaries in a ring stop tickets, and repeat none', async () => {
  const nodes = await mysqlNodes(own, 'mysqld', 2, (index) => ['--mysqlx=OFF', `--server-id=${index + 1}`]);
  await Promise.all(nodes.map((node) => node.start()));
  for (const [index, { url }] of nodes.entries()) {
    const { port, password } = new URL(nodes[1 - index].url);
    await sql(
      url,
      `CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = ${port}, SOURCE_USER = 'root', SOURCE_PASSWORD = '${password}', GET_SOURCE_PUBLIC_KEY = 1`,
    );
    await sql(url, 'START REPLICA');
  }
  const [first, second] = nodes.map(({ url }) => url);
  const taken = [await (await strictAt(first)).next()];
  await expect
    .poll(() => sql(inStore(second), 'SELECT last_ticket FROM keyflake_counters'))
    .toEqual([{ last_ticket: '1' }]);
  expect((await doctor(second)).found).toEqual(['warning two-primaries The database']);

  async function takeUntilStopped(url) {
    const tickets = await strictAt(url);
    for (let round = 0; round < 5000; round++) taken.push(await tickets.next());
  }
  const ends = await Promise.allSettled([first, first, second, second].map(takeUntilStopped));
  expect(ends.map(({ reason }) => reason)).toEqual(times(4, () => typed('TWO_PRIMARIES', /one of them/)));

  await sleep(500);
  expect((await keyflake(['recover', '--db', first])).code).toBe(0);
  taken.push(await (await strictAt(first)).next());
  expectDistinct(taken, taken.length);
});
