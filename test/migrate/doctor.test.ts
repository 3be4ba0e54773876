import { createTickets, leaseSnowflake, uuidV4, uuidV7 } from 'keyflake';
import { storeSchema } from 'keyflake/stores';
import { MongoClient } from 'mongodb';
import { expect, onTestFinished, test } from 'vitest';
import { startMysqld } from '../../cli/bench/servers/mysqld.js';
import { checkClock } from '../../cli/doctor/store-checks.js';
import { describeOn, freshDatabase, SQL, storeAt } from '../support/databases.js';
import { doctor } from '../support/doctor.js';
import { keyflake, times } from '../support/helpers.js';
import { locate } from '../support/servers.js';
import { autoKey, rows, run } from './support.js';

/** Leases three of four worker ids, and leaves the counter `name` at 1. */
async function useStore(url, name) {
  const store = await storeAt(url);
  await createTickets({ store, name, strict: true }).next();
  for (const ids of await Promise.all(times(3, () => leaseSnowflake({ store, layout: { workerBits: 2 } }))))
    onTestFinished(() => ids.close());
}

describeOn([...SQL, 'mariadb'], 'keyflake doctor', (kind) => {
  test('raises no alarm on a healthy database, and makes no table', async () => {
    const url = await freshDatabase(kind);
    await run(
      url,
      `CREATE TABLE a (id ${autoKey(kind)}, n INT); CREATE TABLE b (id BIGINT PRIMARY KEY, a INT, FOREIGN KEY (a) REFERENCES a (id));
       CREATE TABLE port (id SMALLINT PRIMARY KEY); CREATE TABLE padded (id CHAR(19) PRIMARY KEY); CREATE TABLE bare (n INT);
       INSERT INTO a (n) VALUES (1); INSERT INTO b VALUES (312590077454712837, 1); INSERT INTO port VALUES (32000); INSERT INTO padded VALUES ('0312590077454712837')`,
    );
    expect(await keyflake(['doctor', '--db', url])).toEqual({
      code: 0,
      stdout: expect.stringMatching(/^Nothing to mend.\n\nChecked: the keys of \d+ /),
      stderr: '',
    });
    await expect(rows(url, 'SELECT * FROM keyflake_leases')).rejects.toThrow();
  });

  test('finds each fault, worst first', async () => {
    const url = await freshDatabase(kind);
    await run(
      url,
      `CREATE TABLE "Full" (id ${autoKey(kind)}); INSERT INTO "Full" VALUES (2000000000);
       CREATE TABLE flake (id ${autoKey(kind).replace(/^INT /, 'BIGINT ').replace('SERIAL', 'BIGSERIAL')}); INSERT INTO flake VALUES (312590077454712837);
       CREATE TABLE texts (id VARCHAR(20) PRIMARY KEY); INSERT INTO texts VALUES ('312590077454712837');
       CREATE TABLE users (id CHAR(36) PRIMARY KEY); INSERT INTO users VALUES ('${uuidV4()}');
       CREATE TABLE docs (id CHAR(26) PRIMARY KEY); INSERT INTO docs VALUES ('01arz3ndektsv4rrffq69g5faw');
       CREATE TABLE bill (id BIGINT PRIMARY KEY, n INT); INSERT INTO bill VALUES (50, 1);
       ${kind === 'postgres' ? `CREATE TABLE copy (bill INT REFERENCES bill); CREATE SCHEMA other; ${storeSchema(kind, { schema: 'other' }).join(';')}` : ''}`,
    );
    await useStore(kind === 'postgres' ? `${url}?schema=public` : url, 'bill.id');
    await createTickets({ store: await storeAt(url), name: 'bill.n["a"]' }).next();
    const { code, found } = await doctor(url);
    const expected = [
      ...(kind === 'sqlite' ? [] : ['serious key-near-limit Full.id']),
      'serious counter-behind bill.id',
      'serious no-unique-index bill.n',
      `${kind === 'postgres' ? 'warning' : 'serious'} auto-increment-on-snowflakes flake.id`,
      'serious unpadded-snowflakes texts.id',
      // The leases here have a layout of 14 low bits.
      'warning keys-ahead flake.id',
      'warning worker-ids Namespace "default"',
      'note other-letter-case docs.id',
      'note uuid-as-text users.id',
      ...(kind === 'postgres'
        ? ['warning narrow-foreign-key copy.bill', 'warning two-stores The database']
        : []),
    ];
    expect([code, found.toSorted(), found[0].split(' ')[0], found.at(-1)]).toEqual([
      2,
      expected.toSorted(),
      'serious',
      'note uuid-as-text users.id',
    ]);
  });
});

describeOn(['postgres'], 'keyflake doctor', (kind) => {
  test('judges a large table by its statistics, and sees a sequence that ends before its column', async () => {
    const url = await freshDatabase(kind);
    await run(
      url,
      `CREATE TABLE big (id UUID PRIMARY KEY); INSERT INTO big SELECT gen_random_uuid() FROM generate_series(1, 50); UPDATE pg_class SET reltuples = 5e6 WHERE relname = 'big';
       CREATE TABLE a (id SERIAL PRIMARY KEY); ALTER TABLE a ALTER id TYPE BIGINT; SELECT setval('a_id_seq', 1200000000);
       ALTER DATABASE ${new URL(url).pathname.slice(1)} SET synchronous_commit = off`,
    );
    expect(await doctor(url)).toEqual({
      code: 0,
      found: [
        'warning lost-writes synchronous_commit',
        'warning key-near-limit a.id',
        'warning random-keys big.id',
      ],
    });
    await run(url, `INSERT INTO big VALUES ('${uuidV7()}')`);
    expect((await doctor(url)).found).not.toContain('warning random-keys big.id');
  });
});

describeOn(['mongodb'], 'keyflake doctor', (kind) => {
  test('finds mixed ids and a counter that is behind', async () => {
    const url = await freshDatabase(kind);
    const client = new MongoClient(url);
    onTestFinished(() => client.close());
    await client
      .db()
      .collection('bills')
      .insertMany([{ _id: 50n }, { _id: 7 }]);
    expect(await doctor(url)).toEqual({ code: 0, found: [] });
    await client.db().collection('bills').insertOne({});
    await useStore(url, 'bills._id');
    expect(await doctor(url)).toEqual({
      code: 2,
      found: [
        'serious counter-behind bills._id',
        'warning worker-ids Namespace "default"',
        'warning mixed-id-types bills',
      ],
    });
  });
});

test.runIf(locate('mysqld'))('a MySQL server that acknowledges early is a serious finding', async () => {
  const server = await startMysqld(['--innodb-flush-log-at-trx-commit=2']);
  onTestFinished(() => server.stop());
  expect(await doctor(server.url)).toEqual({
    code: 2,
    found: ['serious lost-writes innodb_flush_log_at_trx_commit'],
  });
});

test('clock skew is a warning, and serious once leases would be refused', async () => {
  const severity = async (skewMs) => (await checkClock(async () => Date.now() + skewMs))[0]?.severity;
  expect(await Promise.all([0, -20_000, 90_000].map(severity))).toEqual([undefined, 'warning', 'serious']);
});
