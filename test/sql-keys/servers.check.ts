import pg from 'pg';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startMysqld } from '../../cli/bench/servers/mysqld.js';
import { startPostgres } from '../../cli/bench/servers/postgres.js';
import { migration, refusal, run, runScript } from '../migrate/support.js';
import { sql } from '../support/databases.js';
import { doctor } from '../support/doctor.js';
import { expectDistinct } from '../support/helpers.js';
import { locate, startMariadb } from '../support/servers.js';
import { addDefault, numbers, schemaScript } from './support.js';

async function started(server) {
  onTestFinished(() => server.stop());
  return server;
}

describe.each([
  ['mysqld', startMysqld],
  ['mariadbd', startMariadb],
])('%s with a binary log', (program, start) => {
  test.runIf(locate(program) || process.env.CI)(
    "gives a replica the primary's keys under ROW and MIXED, and refuses STATEMENT",
    { timeout: 180_000 },
    async () => {
      const [{ url }, replica] = await Promise.all(
        [1, 2].map((id) => start(['--log-bin=log', `--server-id=${id}`]).then(started)),
      );
      const [{ port, password }, isMysql] = [new URL(url), program === 'mysqld'];
      const [source, own] = isMysql ? ['SOURCE', 'REPLICATION SOURCE'] : ['MASTER', 'MASTER'];
      await run(url, isMysql ? 'RESET BINARY LOGS AND GTIDS' : 'RESET MASTER');
      const settings = [`HOST = '127.0.0.1'`, `PORT = ${port}`, `USER = 'root'`, `PASSWORD = '${password}'`];
      await run(
        replica.url,
        `CHANGE ${own} TO ${settings.map((each) => `${source}_${each}`)}${isMysql ? ', GET_SOURCE_PUBLIC_KEY = 1' : ''}; START REPLICA`,
      );
      await run(
        url,
        'CREATE TABLE item (id BIGINT PRIMARY KEY, n INT); CREATE TABLE token (id CHAR(36) PRIMARY KEY, n INT)',
      );
      await addDefault(url, 'item');
      await runScript(url, await migration(url, '--table', 'token', '--to', 'uuidv7', '--default'));
      for (const table of ['item', 'token']) {
        for (const format of ['ROW', 'MIXED'])
          await run(
            url,
            `SET binlog_format = ${format}; INSERT INTO ${table} (n) VALUES (1); INSERT INTO ${table} (n) ${numbers(30)}`,
          );
        await expect(
          run(url, `SET binlog_format = STATEMENT; INSERT INTO ${table} (n) VALUES (1)`),
        ).rejects.toThrow(/ROW or MIXED/);
        const rowsAt = (each) => sql(each, `SELECT * FROM ${table} ORDER BY id`).catch(() => []);
        expect(await rowsAt(url)).toHaveLength(62);
        await expect.poll(() => rowsAt(replica.url), { timeout: 20_000 }).toEqual(await rowsAt(url));
      }

      await run(url, 'SET GLOBAL binlog_format = STATEMENT, GLOBAL sync_binlog = 0');
      expect(await refusal(url, '--table', 'item', '--default', '--no-last-insert-id')).toMatch(
        /ROW or MIXED/,
      );
      expect((await doctor(url)).found).toEqual(
        expect.arrayContaining(['serious statement-log item', 'serious lost-writes sync_binlog']),
      );
    },
  );
});

test.runIf(locate('postgres') || process.env.CI)(
  'uncommitted ids do not come again when backends are killed just after a restart',
  { timeout: 120_000 },
  async () => {
    const server = await started(await startPostgres());
    await run(server.url, 'CREATE TABLE item (id BIGINT PRIMARY KEY)');
    await addDefault(server.url, 'item');
    await server.kill('SIGINT');
    await server.start();
    const ids = [];
    for (let crash = 0; crash < 4; crash++) {
      const client = new pg.Client(server.url).on('error', () => {});
      await client.connect();
      await client.query('BEGIN');
      const { rows } = await client.query('SELECT keyflake_snowflake() AS id FROM generate_series(1, 1000)');
      ids.push(...rows.map(({ id }) => id));
      const ended = new Promise((resolve) => client.on('end', resolve));
      process.kill(client.processID, 'SIGKILL');
      await ended;
      await expect
        .poll(() => sql(server.url, 'SELECT 1').catch(() => []), { timeout: 20_000, interval: 300 })
        .toHaveLength(1);
    }
    expectDistinct(ids, 4000);
  },
);

test.runIf(locate('postgres') || process.env.CI)(
  'a subscriber that was given the functions is told the cure, and then takes over with no repeat',
  { timeout: 120_000 },
  async () => {
    const settings = ['-c', 'wal_level=logical', '-c', 'wal_retrieve_retry_interval=200'];
    const [{ url }, subscriber] = await Promise.all([1, 2].map(() => startPostgres(settings).then(started)));
    for (const each of [url, subscriber.url]) {
      await run(each, 'CREATE TABLE item (id BIGINT PRIMARY KEY, n INT)');
      await addDefault(each, 'item');
    }
    await run(url, `INSERT INTO item (n) ${numbers(100)}; CREATE PUBLICATION shop FOR ALL TABLES`);
    await sql(subscriber.url, `CREATE SUBSCRIPTION shop CONNECTION '${url}' PUBLICATION shop`);
    expect((await doctor(subscriber.url)).found).toContain('serious uncopied-store keyflake.keyflake_leases');

    await sql(subscriber.url, 'TRUNCATE keyflake.keyflake_leases');
    await expect
      .poll(() => sql(subscriber.url, "SELECT FROM pg_subscription_rel WHERE srsubstate <> 'r'"))
      .toEqual([]);
    await sql(subscriber.url, 'DROP SUBSCRIPTION shop');
    await runScript(subscriber.url, await schemaScript(subscriber.url, '--functions'));
    await run(subscriber.url, `INSERT INTO item (n) ${numbers(100)}`);
    expect(
      await sql(
        subscriber.url,
        'SELECT COUNT(DISTINCT (id >> 12) & 1023) AS workers, COUNT(*) AS ids FROM item',
      ),
    ).toEqual([{ workers: '2', ids: '200' }]);
  },
);
