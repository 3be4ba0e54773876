import { copyFileSync, renameSync, rmSync } from 'node:fs';
import { createTickets, decodeSnowflake, leaseSnowflake } from 'keyflake';
import { MongoClient } from 'mongodb';
import { expect, onTestFinished, test, vi } from 'vitest';
import { storeSchema } from '../../adapters/stores/store-schema.js';
import { startMysqld } from '../../cli/bench/servers/mysqld.js';
import { describeOn, freshDatabase, inStore, sql, storeAt } from '../support/databases.js';
import { expectAscending, expectDistinct, keyflake, recordEvents, times } from '../support/helpers.js';
import { locate } from '../support/servers.js';

const TABLES = ['keyflake_leases', 'keyflake_counters'];
const ALL = ['sqlite', 'mysql', 'mariadb', 'postgres', 'mongodb'];

/** Returns a function that puts the tables back as they are now: made anew, or with only their rows replaced. */
async function backUp(kind, url, { unseen = false } = {}) {
  if (kind === 'mongodb') {
    const client = new MongoClient(url, { promoteLongs: false });
    onTestFinished(() => client.close());
    const collections = TABLES.map((name) => client.db().collection(name));
    const saved = await Promise.all(collections.map((collection) => collection.find().toArray()));
    return async () => {
      for (const [index, collection] of collections.entries()) {
        await (unseen ? collection.deleteMany() : collection.drop());
        await collection.insertMany(saved[index]);
      }
    };
  }
  const tables = kind === 'sqlite' ? `${url}.keyflake` : inStore(url);
  if (kind === 'sqlite' && !unseen) {
    const file = tables.slice('sqlite:'.length);
    copyFileSync(file, `${file}.saved`);
    return async () => {
      for (const suffix of ['-wal', '-shm']) rmSync(file + suffix, { force: true });
      renameSync(`${file}.saved`, file);
    };
  }
  for (const table of TABLES) await sql(tables, `CREATE TABLE saved_${table} AS SELECT * FROM ${table}`);
  const madeAt = Date.now();
  return async () => {
    // MySQL dates a table to the second.
    if (!unseen && kind !== 'postgres')
      await vi.waitUntil(() => Date.now() > madeAt + 1100, { timeout: 5000 });
    for (const [index, table] of TABLES.entries()) {
      await sql(tables, `${unseen ? 'DELETE FROM' : 'DROP TABLE'} ${table}`);
      if (!unseen) await sql(tables, storeSchema(kind)[index]);
      await sql(tables, `INSERT INTO ${table} SELECT * FROM saved_${table}`);
    }
  };
}

/** A process, as far as the store can tell. */
async function join(url, lease = {}, ticket = {}) {
  const store = await storeAt(url);
  const ids = await leaseSnowflake({ store, ...lease });
  onTestFinished(() => ids.close());
  return { ids, tickets: createTickets({ store, name: 'orders', strict: true, ...ticket }) };
}

async function storeThatLoses(kind, options) {
  const url = await freshDatabase(kind);
  const first = await join(url);
  await first.tickets.next();
  return { url, first, restore: await backUp(kind, url, options) };
}

const ofType = (events, type) => events.filter((event) => event.type === type);

describeOn(ALL, 'a restored store', (kind) => {
  test('moves newcomers to the other half, and jumps once however many notice', async () => {
    const { url, first, restore } = await storeThatLoses(kind);
    const forgotten = await join(url);
    const before = await forgotten.tickets.nextBatch(100);
    await restore();
    const events = recordEvents();
    const newcomers = await Promise.all(times(4, () => join(url)));
    const after = await Promise.all([...newcomers].map(({ tickets }) => tickets.next()));
    after.push(await first.tickets.next(), await forgotten.tickets.next());

    expect([first, forgotten, ...newcomers].map(({ ids }) => ids.workerId % 2)).toEqual([0, 0, 1, 1, 1, 1]);
    expect(after.sort()).toEqual(times(6, (index) => 5002n + BigInt(index)));
    expectDistinct([...before, ...after], 106);
    expect(ofType(events, 'counter-jumped')).toEqual([
      { type: 'counter-jumped', counter: 'orders', from: '1', to: '5001' },
    ]);
    expect(ofType(events, 'store-forgot')[0]).toMatchObject({ cause: 'identity', losses: 1 });
    expect(Math.abs(decodeSnowflake(newcomers[0].ids.next()).time - Date.now())).toBeLessThan(30_000);
  });

  test('is noticed by a counter that went back, even if its identity is the same', async () => {
    const { url, first, restore } = await storeThatLoses(kind, { unseen: true });
    const before = await first.tickets.nextBatch(10);
    await restore();
    const events = recordEvents();
    expect(await first.tickets.next()).toBeGreaterThan(before.at(-1) + 5000n);
    expect(ofType(events, 'store-forgot')).toMatchObject([{ cause: 'evidence' }]);
    expect((await join(url)).ids.workerId % 2).toBe(1);
  });

  test('keyflake recover does the same for a loss that nothing saw', async () => {
    const { url, restore } = await storeThatLoses(kind, { unseen: true });
    await restore();
    const estimated = await keyflake(['recover', '--db', url]);
    expect(estimated).toMatchObject({ code: 0, stdout: expect.stringMatching(/orders\W+1\W+5002/) });
    expect((await join(url)).ids.workerId % 2).toBe(1);
    const chosen = await keyflake(['recover', '--db', url, '--jump', '1m', '--json']);
    expect(JSON.parse(chosen.stdout)).toEqual([{ counter: 'orders', from: '5002', to: '1005003' }]);
    expect(await (await join(url)).tickets.next()).toBe(1_005_004n);
  });
});

describeOn(['postgres'], 'after a loss', (kind) => {
  test('a holder whose claim is gone notices, and claims again', async () => {
    const { url, restore } = await storeThatLoses(kind, { unseen: true });
    const { ids } = await join(url, { leaseMs: 900 });
    const before = ids.next();
    const events = recordEvents();
    await restore();
    await expect.poll(() => ids.workerId % 2).toBe(1);
    expectAscending([before, await ids.nextAsync()]);
    expect(ofType(events, 'store-forgot')).toMatchObject([{ cause: 'evidence' }]);
  });

  test('the only worker id is used from past any forgotten grant', async () => {
    const lease = { workerIds: { min: 1, max: 1 } };
    const url = await freshDatabase(kind);
    const first = await join(url, lease);
    await Promise.all([first.tickets.next(), first.ids.close()]);
    const restore = await backUp(kind, url);
    const forgotten = await join(url, lease);
    const [{ reserved_until: forgottenEnd }] = await sql(
      inStore(url),
      "SELECT * FROM keyflake_leases WHERE owner <> ''",
    );
    await restore();
    const newcomer = await join(url, lease);
    expect(decodeSnowflake(newcomer.ids.next()).time.getTime()).toBeGreaterThan(Number(forgottenEnd));
    expect(newcomer.ids.workerId).toBe(forgotten.ids.workerId);
  });

  test("the jump follows the counter's use, unless the user sets it", async () => {
    const url = await freshDatabase(kind);
    const counters = { busy: {}, set: { jump: 70 }, adopted: { startAbove: 9_000_000 } };
    const open = async (name) => (await join(url, {}, { name, ...counters[name] })).tickets;
    await (await open('busy')).nextBatch(100_000);
    await (await open('set')).nextBatch(100_000);
    await (await open('adopted')).next();
    await (await backUp(kind, url))();
    const next = await Promise.all(
      [...Object.keys(counters), 'forgotten'].map(async (name) => (await open(name)).next()),
    );
    expect(next).toEqual([1_100_001n, 100_071n, 9_005_002n, 5001n]);
  });

  test('a table that is being restored is left alone until it is whole', async () => {
    const { url, first } = await storeThatLoses(kind);
    await sql(
      inStore(url),
      'ALTER TABLE keyflake_counters RENAME TO old; CREATE TABLE keyflake_counters (LIKE old)',
    );
    const waiting = first.tickets.next();
    await expect(leaseSnowflake({ store: await storeAt(url), timeoutMs: 500 })).rejects.toThrow(
      /did not answer/,
    );
    await sql(
      inStore(url),
      'INSERT INTO keyflake_counters TABLE old; ALTER TABLE keyflake_counters ADD PRIMARY KEY (name)',
    );
    expect(await waiting).toBe(5002n);
  });

  test('an account that may not read the system identifier shares the store without a false alarm', async () => {
    const url = await freshDatabase(kind);
    const owner = await join(url);
    await owner.tickets.next();
    const user = new URL(url).pathname.slice(1);
    await sql(
      inStore(url),
      `CREATE USER ${user} PASSWORD 'pw'; GRANT SELECT, INSERT, UPDATE ON ${TABLES} TO ${user}; REVOKE EXECUTE ON FUNCTION pg_control_system, pg_current_wal_lsn FROM PUBLIC`,
    );
    onTestFinished(() => sql(url, `DROP OWNED BY ${user}; DROP USER ${user}`));
    const limited = await join(url.replace(/\/\/.*@/, `//${user}:pw@`));
    expect([await limited.tickets.next(), await (await join(url)).tickets.next()]).toEqual([2n, 3n]);
  });
});

test.runIf(locate('mysqld'))(
  'a statement-based binary log gets writes that any replica can replay',
  async () => {
    const server = await startMysqld(['--log-bin=binlog', '--binlog-format=STATEMENT']);
    onTestFinished(() => server.stop());
    const { tickets } = await join(server.url);
    expect(await tickets.nextBatch(2)).toEqual([1n, 2n]);
    const [{ File }] = await sql(server.url, 'SHOW BINARY LOG STATUS');
    const logged = (await sql(server.url, `SHOW BINLOG EVENTS IN '${File}'`))
      .map((event) => event.Info)
      .join();
    expect(logged).toContain('SET last_ticket');
    expect(logged).not.toContain('@@server_uuid');
  },
);
