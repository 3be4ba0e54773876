import { decodeSnowflake, decodeUuid, leaseSnowflake, uuidFromBytes } from 'keyflake';
import mysql from 'mysql2/promise';
import pg from 'pg';
import { expect, onTestFinished, test } from 'vitest';
import { autoKey, migration, refusal, run, runScript } from '../migrate/support.js';
import { describeOn, freshDatabase, inStore, sql, storeAt } from '../support/databases.js';
import { doctor } from '../support/doctor.js';
import { expectAscending, expectDistinct, keyflake, times, typed } from '../support/helpers.js';
import { addDefault, itemDatabase, numbers, SERVERS, SHIFT, schemaScript } from './support.js';

const idsIn = async (url) => (await sql(url, 'SELECT id FROM item ORDER BY n')).map(({ id }) => BigInt(id));
const leasesIn = (url) =>
  sql(
    inStore(url),
    "SELECT worker_id, reserved_until, token FROM keyflake_leases WHERE owner = 'the database'",
  );

async function session(url) {
  const client = url.startsWith('postgres') ? new pg.Client(url) : await mysql.createConnection(url);
  await client.connect();
  onTestFinished(() => client.end());
  return client;
}

async function leaseOn(url, options) {
  const ids = await leaseSnowflake({ store: await storeAt(url), ...options });
  onTestFinished(() => ids.close());
  return ids;
}

describeOn(SERVERS, 'a default that makes snowflakes', (kind) => {
  test.each(['default', 'striped', 'sonyflake', 'safe53', { workerBits: 3, sequenceBits: 5, tickMs: 7 }])(
    "follows the namespace's layout %j",
    async (layout) => {
      let held;
      const url = await itemDatabase(kind, async (own) => {
        held = await leaseOn(own, { layout });
      });
      await run(url, `INSERT INTO item (n) SELECT n FROM (${numbers(100)}) AS given ORDER BY n`);
      const [ids, [{ worker_id }]] = [await idsIn(url), await leasesIn(url)];
      expectAscending(ids);
      expect(worker_id).not.toBe(held.workerId);
      for (const { workerId, time } of ids.map((id) => decodeSnowflake(id, { layout })))
        expect([workerId, Math.abs(time - Date.now()) < 20_000]).toEqual([worker_id, true]);
    },
  );

  test('takes the place of auto-increment, keeps given keys, and is the same if installed twice', async () => {
    const url = await freshDatabase(kind);
    await run(url, `CREATE TABLE item (id ${autoKey(kind)}, n INT); INSERT INTO item (n) VALUES (1)`);
    await addDefault(url, 'item');
    const before = await leasesIn(url);
    await addDefault(url, 'item');
    await runScript(url, await schemaScript(url, '--functions'));
    await run(url, 'INSERT INTO item VALUES (7, 2); INSERT INTO item (n) VALUES (3)');
    expect(await idsIn(url)).toEqual([1n, 7n, expect.toSatisfy((id) => id > 2n ** 59n)]);
    expect([before.length, await leasesIn(url), (await doctor(url)).found]).toEqual([1, before, []]);
  });

  test('keeps its worker id from every process', async () => {
    const url = await itemDatabase(kind, async (own) =>
      (await leaseOn(own, { workerIds: { min: 5, max: 5 } })).close(),
    );
    expect(await leasesIn(url)).toMatchObject([{ worker_id: 5 }]);
    const lease = { workerIds: { min: 5, max: 5 } };
    await expect(leaseOn(url, lease)).rejects.toEqual(typed('WORKERS_EXHAUSTED'));
  });

  test('repeats nothing among sessions, though the clock goes back', async () => {
    const url = await itemDatabase(kind);
    await run(
      url,
      kind === 'postgres'
        ? 'ALTER TABLE item DROP CONSTRAINT item_pkey'
        : 'ALTER TABLE item DROP PRIMARY KEY',
    );
    if (kind === 'postgres') {
      // The function's own text, with each session's clock set back by a different amount.
      const [{ source }] = await sql(
        url,
        "SELECT pg_get_functiondef('keyflake_snowflake'::regproc) AS source",
      );
      await sql(
        url,
        source.replace('clock_timestamp()', "clock_timestamp() - floor(random() * 900) * interval '1 ms'"),
      );
    }
    const writers = times(4, async () => {
      const client = await session(url);
      for (let round = 0; round < 10; round++) {
        if (kind !== 'postgres')
          await client.query(`SET timestamp = ${Math.floor(Date.now() / 1000) - (round % 3)}`);
        await client.query(`INSERT INTO item (n) ${numbers(500)}`);
      }
    });
    await Promise.all(writers);
    expectDistinct(await idsIn(url), 20_000);
  });

  test('does not give again an id that was rolled back', async () => {
    const url = await itemDatabase(kind);
    const client = await session(url);
    await client.query('BEGIN');
    await client.query('INSERT INTO item (n) VALUES (1)');
    const answer = await client.query('SELECT CONCAT(id) AS id FROM item');
    await client.query('ROLLBACK');
    await client.query('INSERT INTO item (n) VALUES (1)');
    expect((await idsIn(url))[0]).toBeGreaterThan(BigInt((answer.rows ?? answer[0])[0].id));
  });

  test('in an open transaction, holds up no other writer and no lease', async () => {
    const url = await itemDatabase(kind);
    const [open, other] = [await session(url), await session(url)];
    await open.query('BEGIN');
    await open.query('INSERT INTO item (n) VALUES (1)');
    await other.query(kind === 'postgres' ? "SET lock_timeout = '1s'" : 'SET innodb_lock_wait_timeout = 1');
    await other.query('INSERT INTO item (n) VALUES (2)');
    expect((await leaseOn(url, { timeoutMs: 1000 })).next()).toBeGreaterThan(0n);
  });

  test('serves a role that may only insert', async () => {
    const url = await itemDatabase(kind);
    const user = new URL(url).pathname.slice(1);
    await run(
      url,
      `CREATE USER ${user} ${kind === 'postgres' ? 'PASSWORD' : 'IDENTIFIED BY'} 'pw'; GRANT INSERT ON item TO ${user}`,
    );
    onTestFinished(() =>
      run(url, `${kind === 'postgres' ? `DROP OWNED BY ${user};` : ''} DROP USER ${user}`),
    );
    await sql(url.replace(/\/\/.*@/, `//${user}:pw@`), 'INSERT INTO item (n) VALUES (1)');
    expect(await idsIn(url)).toHaveLength(1);
  });

  test('is removed only once no table uses it, and then gives its worker id back', async () => {
    const url = await itemDatabase(kind);
    await run(url, 'INSERT INTO item (n) VALUES (1)');
    const removal = await schemaScript(url, '--remove');
    await expect(runScript(url, removal)).rejects.toThrow(/depend|still has its triggers/);
    await runScript(url, await migration(url, '--table', 'item', '--to', 'snowflake', '--no-default'));
    await runScript(url, removal);
    await expect(run(url, 'INSERT INTO item (n) VALUES (2)')).rejects.toThrow(/null|default value/);
    const next = await leaseOn(url, { workerIds: { min: 1023, max: 1023 } });
    expect(next.next()).toBeGreaterThan((await idsIn(url))[0]);
  });

  test('is found by doctor when it has lost its worker id, or meets the keys of another store', async () => {
    const url = await itemDatabase(kind);
    await run(
      url,
      `INSERT INTO item VALUES (${(await leaseOn(await freshDatabase(kind), { workerIds: { min: 9, max: 9 } })).next()}, 1)`,
    );
    expect((await doctor(url)).found).toEqual(['warning default-mismatch item.id']);
    await run(inStore(url), "UPDATE keyflake_leases SET layout = 't41.w5.s7/1ms@0' WHERE worker_id = 0");
    expect((await keyflake(['doctor', '--db', url])).stdout).toMatch(/SERIOUS.*\n.*layout/);
    await run(inStore(url), 'DELETE FROM keyflake_leases');
    expect((await keyflake(['doctor', '--db', url])).stdout).toMatch(
      /SERIOUS.*\n.*does not hold worker id 1023/,
    );
  });

  test('is refused for tickets, for another layout, and for snowflakes from a store elsewhere', async () => {
    const url = await freshDatabase(kind);
    await run(url, 'CREATE TABLE item (id BIGINT PRIMARY KEY); INSERT INTO item VALUES (312590077454712837)');
    const refused = async (...flags) =>
      (await keyflake(['migrate', '--db', url, '--table', 'item', '--default', '--to', ...flags])).stderr;
    expect(await refused('ticket')).toMatch(/tickets, which come in blocks/);
    expect(await refused('snowflake')).toMatch(/store in another database/);
    await leaseOn(url);
    expect(await refused('snowflake', '--layout', 'striped')).toMatch(/holds ids of layout/);
    await expect(
      runScript(url, await schemaScript(url, '--functions', '--layout', 'striped')),
    ).rejects.toThrow(/layout/);
  });

  test.each({ postgres: ['uuid'], mysql: ['binary(16)', 'char(36)'], mariadb: ['binary(16)', 'uuid'] }[kind])(
    'has a twin that makes UUIDv7 in a column of %s',
    async (type) => {
      const url = await freshDatabase(kind);
      await run(url, `CREATE TABLE item (id ${type} PRIMARY KEY, n INT)`);
      await runScript(url, await migration(url, '--table', 'item', '--to', 'uuidv7', '--default'));
      await run(url, `INSERT INTO item (n) ${numbers(100)}`);
      const ids = (await sql(url, 'SELECT id FROM item')).map(({ id }) =>
        typeof id === 'string' ? id : uuidFromBytes(id),
      );
      expectDistinct(ids, 100);
      for (const id of ids) {
        const { version, time } = decodeUuid(id);
        expect([version, Math.abs(time - Date.now()) < 20_000, id[19]]).toEqual([
          7,
          true,
          expect.stringMatching(/[89ab]/),
        ]);
      }
    },
  );
});

describeOn(['mysql', 'mariadb'], 'the trigger', (kind) => {
  test('is refused until the user states that no writer reads LAST_INSERT_ID()', async () => {
    const url = await freshDatabase(kind);
    await run(url, `CREATE TABLE item (id ${autoKey(kind)})`);
    expect(await refusal(url, '--table', 'item', '--default')).toMatch(/add --no-last-insert-id/);
  });

  test('is found by its table after a rename', async () => {
    const url = await itemDatabase(kind);
    await run(url, 'RENAME TABLE item TO old; CREATE TABLE item (id BIGINT PRIMARY KEY, n INT)');
    await addDefault(url, 'item');
    await run(url, 'INSERT INTO item (n) VALUES (1)');
    await runScript(url, await migration(url, '--table', 'item', '--to', 'snowflake', '--no-default'));
    await run(url, 'INSERT INTO old (n) VALUES (1)');
    const [[first], [{ id }]] = [await idsIn(url), await sql(url, 'SELECT id FROM old')];
    expectAscending([2n ** 59n, first, BigInt(id)]);
  });

  test('names the cure after a dump with no rows, and doctor finds a dropped definer', async () => {
    const url = await itemDatabase(kind);
    await run(url, 'DELETE FROM keyflake_worker; DELETE FROM keyflake_leases');
    await expect(run(url, 'INSERT INTO item (n) VALUES (1)')).rejects.toThrow(/has no worker id/);
    await addDefault(url, 'item');
    await run(url, 'INSERT INTO item (n) VALUES (1)');
    await run(
      url,
      'CREATE DEFINER = gone@localhost TRIGGER keyflake_other BEFORE INSERT ON item FOR EACH ROW SET @n = 1',
    );
    expect((await doctor(url)).found).toEqual(['serious lost-definer item']);
  });
});

describeOn(['postgres'], 'the function', (kind) => {
  test('refuses a cached sequence, and names the cure when its sequences are gone', async () => {
    const url = await itemDatabase(kind);
    const [{ name }] = await sql(url, `SELECT ${SHIFT}::regclass::text AS name`);
    const state = name.replace(/_shift$/, '');
    await sql(url, `ALTER SEQUENCE ${state}_count CACHE 100`);
    await expect(sql(url, 'SELECT keyflake_snowflake()')).rejects.toThrow(/cached sequence/);
    expect((await doctor(url)).found).toEqual(['serious unsound-function keyflake_snowflake()']);
    await sql(url, `DROP SEQUENCE ${state}_count, ${state}_shift, ${state}_running`);
    await expect(sql(url, 'SELECT keyflake_snowflake()')).rejects.toThrow(/lost its sequences/);
    await runScript(url, await schemaScript(url, '--functions'));
    expect(await sql(url, 'SELECT keyflake_snowflake()')).toHaveLength(1);
  });

  test('leaves no lock behind when its statement is cancelled', async () => {
    const url = await itemDatabase(kind);
    const client = await session(url);
    await client.query("SET statement_timeout = '15ms'");
    for (let round = 0; round < 20; round++)
      await expect(
        client.query('SELECT count(keyflake_snowflake()) FROM generate_series(1, 100000)'),
      ).rejects.toThrow(/timeout/);
    const held =
      "SELECT FROM pg_locks WHERE locktype = 'advisory' AND database = (SELECT oid FROM pg_database WHERE datname = current_database())";
    expect(await sql(url, held)).toEqual([]);
  });

  test('refuses to run in a copy of the schema that lacks its lease', async () => {
    const url = await itemDatabase(kind);
    await sql(inStore(url), `DELETE FROM keyflake_leases; SELECT setval(${SHIFT}, 0, false)`);
    await expect(sql(url, 'SELECT keyflake_snowflake()')).rejects.toThrow(/lost its worker id/);
    await runScript(url, await schemaScript(url, '--functions'));
    expect(await sql(url, 'SELECT keyflake_snowflake()')).toHaveLength(1);
  });
});

test('SQLite is refused by name', async () => {
  const url = await freshDatabase('sqlite');
  await run(url, `CREATE TABLE item (id ${autoKey('sqlite')})`);
  for (const args of [
    ['schema', '--functions'],
    ['migrate', '--table', 'item', '--to', 'snowflake', '--default'],
  ])
    expect(await keyflake([...args, '--db', url])).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/SQLite.* cannot/),
    });
});
