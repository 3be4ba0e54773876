// What each release stored opens whole today. Loading a dump is a restore, so counters in the store may jump.
import { copyFileSync, readFileSync } from 'node:fs';
import { createPublicIds } from 'keyflake';
import * as forMongodb from 'keyflake/mongodb';
import * as forTypeorm from 'keyflake/typeorm';
import { BSON, MongoClient } from 'mongodb';
import mysql from 'mysql2/promise';
import { expect, onTestFinished, test } from 'vitest';
import { addDefault } from '../sql-keys/support.js';
import { describeOn, freshDatabase, SQL, sql } from '../support/databases.js';
import { doctor } from '../support/doctor.js';
import { RELEASES } from '../support/release.js';
import { openDocuments, openShop, SECRET } from './shop.js';

const VERSIONS = Object.keys(RELEASES);
const publicIds = createPublicIds({ entity: 'sale', kind: 'snowflake', prefix: 'sale', secret: SECRET });
const pathOf = (version, name) => `test/stored-data/${version}/${name}`;
const read = (version, name) => readFileSync(pathOf(version, name), 'utf8');
const idsShown = (version, kind) => JSON.parse(read(version, 'public-ids.json'))[kind].map(publicIds.decode);

const RESTORE = {
  sqlite(version, url) {
    for (const ending of ['', '.keyflake'])
      copyFileSync(pathOf(version, `sqlite.db${ending}`), url.slice('sqlite:'.length) + ending);
  },
  postgres: (version, url) => sql(url, read(version, 'postgres.sql')),
  async mysql(version, url) {
    const connection = await mysql.createConnection({ uri: url, multipleStatements: true });
    const batches = read(version, 'mysql.sql').split(/;;\nDELIMITER ;\n|DELIMITER ;;\n/);
    for (const batch of batches) await connection.query(batch.trim());
    await connection.end();
  },
};

describeOn(SQL, 'a dump', (kind) => {
  test.each(VERSIONS)('of %s keeps its rows, public ids, counters and store', async (version) => {
    const url = await freshDatabase(kind);
    await RESTORE[kind](version, url);
    const { sales, close } = await openShop(forTypeorm, url, version);
    onTestFinished(close);
    const stored = await sales.find({ order: { id: 'ASC' } });
    expect(stored.map(({ id }) => BigInt(id))).toEqual(idsShown(version, kind));

    // The deleted sale had the number 4, and was its tenant's third.
    const sale = await sales.save({ tenant: 1 });
    expect(BigInt(sale.id)).toBeGreaterThan(BigInt(stored.at(-1).id));
    expect(Number(sale.number)).toBeGreaterThan(16);
    if (version !== '1.0.0') {
      expect(Number(sale.receipt)).toBeGreaterThan(3);
      expect(sale.invoice).toBe('4');
    }
    if (kind === 'postgres')
      expect(await sql(url, "SELECT to_regclass('keyflake.keyflake_leases') AS other")).toEqual([
        { other: null },
      ]);
  });

  if (kind === 'sqlite') return;
  test('of 1.2.0 still gives keys to plain SQL', async () => {
    const url = await freshDatabase(kind);
    await RESTORE[kind]('1.2.0', url);
    await sql(url, 'INSERT INTO sale (tenant, number, receipt, invoice) VALUES (9, 99, 1, 1)');
    const [{ id }] = await sql(url, 'SELECT id FROM sale WHERE tenant = 9');
    expect(BigInt(id)).toBeGreaterThan(idsShown('1.2.0', kind).at(-1));
  });

  test("of 1.2.0 takes today's default while writers go on, and repeats no key", async () => {
    const url = await freshDatabase(kind);
    await RESTORE[kind]('1.2.0', url);
    const old = /lane-triggers|unsound-function/;
    expect((await doctor(url)).found.join()).toMatch(old);
    let [count, isMoved] = [0, false];
    const insert = () =>
      sql(
        url,
        `INSERT INTO sale (tenant, number, receipt, invoice) VALUES (9, ${1000 + count}, ${count}, ${count++})`,
      );
    const writing = (async () => {
      while (!isMoved) await insert();
    })();
    await addDefault(url, 'sale').finally(() => {
      isMoved = true;
    });
    await writing;
    await insert();
    const made = await sql(url, 'SELECT id FROM sale WHERE tenant = 9 ORDER BY id');
    expect([made.length, BigInt(made[0].id) > idsShown('1.2.0', kind).at(-1)]).toEqual([count, true]);
    expect((await doctor(url)).found.join()).not.toMatch(old);
    expect(await sql(url, "SELECT 1 FROM keyflake_leases WHERE owner = 'the database'")).toHaveLength(1);
  });
});

describeOn(['mongodb'], 'a dump', (kind) => {
  test.each(VERSIONS)('of %s keeps its documents, public ids and counters', async (version) => {
    const client = new MongoClient(await freshDatabase(kind));
    onTestFinished(() => client.close());
    const collections = BSON.EJSON.parse(read(version, 'mongodb.ejson'), { relaxed: false });
    for (const [name, documents] of Object.entries(collections))
      await client.db().collection(name).insertMany(documents);
    const { sales, notes } = await openDocuments(forMongodb, client.db());
    const [old] = idsShown(version, kind);
    expect(await sales.findOne({ _id: old })).toEqual({ _id: old });
    expect((await sales.insertOne({})).insertedId).toBeGreaterThan(old);
    expect((await notes.insertOne({})).insertedId).toBeGreaterThan(16n);
  });
});
