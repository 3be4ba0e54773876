import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import Database from 'better-sqlite3';
import { createTickets, decodeSnowflake, leaseSnowflake } from 'keyflake';
import { mongoStore, mysqlStore, postgresStore, sqliteStore, storeSchema } from 'keyflake/stores';
import { MongoClient } from 'mongodb';
import mysql from 'mysql2';
import { expect, onTestFinished, test } from 'vitest';
import { startMongod } from '../../cli/bench/servers/mongod.js';
import { describeOn, freshDatabase, heldLeases, SQL, sql, storeAt } from '../support/databases.js';
import {
  expectAscending,
  expectDistinct,
  faultyLink,
  idsIn,
  start,
  succeed,
  times,
  typed,
} from '../support/helpers.js';
import { locate } from '../support/servers.js';

const MINT = 'test/stores/mint.js';

describeOn([...SQL, 'mongodb'], 'real processes', (kind) => {
  test('start at once on an empty database, and exit without closing anything', async () => {
    const url = await freshDatabase(kind);
    const startAt = Date.now() + 2500;
    const outputs = await Promise.all(
      times(8, () => succeed('node', [MINT, JSON.stringify({ url, startAt })])),
    );
    expectDistinct(outputs.flatMap(idsIn), 8 * 5000);
    expect(await heldLeases(url)).toHaveLength(8);
  });

  test('repeat nothing after a kill and a restart with the clock behind', async () => {
    const url = await freshDatabase(kind);
    const lease = { leaseMs: 300, workerIds: { min: 1, max: 1 } };
    const first = start('node', [MINT, JSON.stringify({ url, lease, linger: true })]);
    await expect.poll(() => first.output.stdout.split('\n').length).toBe(5001);
    first.child.kill('SIGKILL');
    const before = idsIn((await first.done).stdout);
    await expect.poll(async () => (await heldLeases(url))[0].reservedUntil < Date.now()).toBe(true);
    const clock = decodeSnowflake(before[0]).time.getTime();
    expectAscending([
      ...before,
      ...idsIn(await succeed('node', [MINT, JSON.stringify({ url, lease, clock })])),
    ]);
  });
});

describeOn(['mysql', 'mariadb', 'postgres', 'mongodb'], 'a failing server', (kind) => {
  test('that is down at the start gives a typed error without the password', async () => {
    const link = await faultyLink(await freshDatabase(kind));
    link.refusing = true;
    const error = await leaseSnowflake({ store: await storeAt(link.url) }).catch((thrown) => thrown);
    expect(error).toEqual(typed('STORE_UNAVAILABLE', /Check that the database is up/));
    expect(error.message).not.toContain(new URL(link.url).password || 'no password');
  });

  test('that hangs ends in a timeout, and is used again when it answers', async () => {
    const link = await faultyLink(await freshDatabase(kind));
    const tickets = createTickets({
      store: await storeAt(link.url),
      name: 'c',
      strict: true,
      timeoutMs: 2000,
    });
    const first = await tickets.next();
    link.hung = true;
    await expect(tickets.next()).rejects.toEqual(typed('STORE_TIMEOUT'));
    // MongoDB's driver has a pool, and closes and retries by its own rules.
    if (kind !== 'mongodb') await expect.poll(() => link.stuck.size).toBe(0);
    link.hung = false;
    const second = await tickets.next();
    if (kind !== 'mongodb') link.cut();
    expectAscending([first, second, await tickets.next()]);
  });
});

describeOn(['mysql', 'mariadb', 'postgres'], 'an account that may not create tables', (kind) => {
  test('is told so, and works once the schema is made by hand', async () => {
    const admin = await freshDatabase(kind);
    const user = `u${randomBytes(6).toString('hex')}`;
    const postgres = kind === 'postgres';
    await sql(admin, `CREATE USER ${user} ${postgres ? 'PASSWORD' : 'IDENTIFIED BY'} 'pw'`);
    onTestFinished(async () => {
      if (postgres) await sql(admin, `DROP OWNED BY ${user}`);
      await sql(admin, `DROP USER ${user}`);
    });
    const grant = () =>
      sql(
        admin,
        `GRANT SELECT, INSERT, UPDATE ON ${postgres ? 'ALL TABLES IN SCHEMA public' : '*'} TO ${user}`,
      );
    await grant();
    const store = await storeAt(admin.replace(/\/\/.*@/, `//${user}:pw@`));
    await expect(leaseSnowflake({ store })).rejects.toEqual(
      typed('STORE_DENIED', /create .*keyflake_leases.*keyflake schema/),
    );

    for (const statement of storeSchema(postgres ? 'postgres' : 'mysql')) await sql(admin, statement);
    await grant();
    await (await leaseSnowflake({ store })).close();
    expect(await createTickets({ store, name: 'c', strict: true }).next()).toBe(1n);
  });
});

test.runIf(locate('mongod'))('a MongoDB account without rights is told which it needs', async () => {
  const server = await startMongod(['--auth']);
  onTestFinished(() => server.stop());

  await expect(leaseSnowflake({ store: await storeAt(server.url) })).rejects.toEqual(
    typed('STORE_DENIED', /find, insert and update/),
  );
});

describeOn(['mysql', 'mariadb'], "the user's pool settings", (kind) => {
  test('do not reach the store, and a drained pool does not hold it up', async () => {
    const odd = {
      nestTables: true,
      typeCast: () => 'x',
      queryFormat: () => 'nonsense',
      namedPlaceholders: true,
      charset: 'latin1',
      flags: ['-FOUND_ROWS'],
    };
    const url = await freshDatabase(kind);
    const pool = mysql.createPool({ uri: url, connectionLimit: 1, ...odd });
    const held = await pool.promise().getConnection();
    const store = mysqlStore(pool);
    onTestFinished(() => store.close().then(() => held.destroy()));
    expect(await createTickets({ store, name: '😀', startAbove: 2n ** 60n }).next()).toBe(2n ** 60n + 1n);
    const ids = await leaseSnowflake({ store, owner: '😀' });
    expect(await heldLeases(url)).toMatchObject([{ owner: '😀' }]);
    await ids.close();
  });
});

describeOn(['mongodb'], 'a counter that was set by hand as a double', (kind) => {
  test('gives exact tickets', async () => {
    const url = await freshDatabase(kind);
    const client = new MongoClient(url, { useBigInt64: true });
    onTestFinished(() => client.close());
    await client
      .db()
      .collection('keyflake_counters')
      .insertOne({ _id: 'c', lastTicket: 2 ** 60 });
    const tickets = createTickets({ store: mongoStore(client.db()), name: 'c', strict: true });
    expect([await tickets.next(), await tickets.next()]).toEqual([2n ** 60n + 1n, 2n ** 60n + 2n]);
  });
});

test("SQLite: a lease neither waits for the user's write lock nor falls with their rollback", async () => {
  const url = await freshDatabase('sqlite');
  const db = new Database(url.slice('sqlite:'.length));
  db.exec('BEGIN EXCLUSIVE');
  const ids = await leaseSnowflake({ store: sqliteStore(db) });
  db.exec('ROLLBACK').close();
  expect(await heldLeases(url)).toMatchObject([{ workerId: ids.workerId }]);
  expect(existsSync(`${db.name}.keyflake`)).toBe(true);
  await ids.close();
});

test('SQLite: stores on one in-memory database share their counters', async () => {
  const db = new Database(':memory:');
  const next = () => createTickets({ store: sqliteStore(db), name: 'c', strict: true }).next();
  expect([await next(), await next()]).toEqual([1n, 2n]);
});

test.each([sqliteStore, mysqlStore, postgresStore])('%o says what it takes', (open) => {
  expect(() => open('a URL')).toThrow(typed('INVALID_OPTION', /better-sqlite3|mysql2|pg/));
});
