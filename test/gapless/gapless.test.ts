import { keyedCollection } from 'keyflake/mongodb';
import { keyflake as plugin } from 'keyflake/mongoose';
import { keysOf } from 'keyflake/prisma';
import { useTestKeys } from 'keyflake/testing';
import { keyColumn } from 'keyflake/typeorm';
import { MongoClient, ObjectId } from 'mongodb';
import mongoose from 'mongoose';
import { EntitySchema } from 'typeorm';
import { describe, expect, onTestFinished, test } from 'vitest';
import { migratedDatabase, openClient } from '../prisma/support.js';
import { describeOn, freshDatabase, SQL, sql } from '../support/databases.js';
import { times, typed } from '../support/helpers.js';
import { openDataSource } from '../typeorm/support.js';
import { BILLS, OPENERS } from './bills.js';

const GAPLESS = { scope: 'tenant', gapless: true };
const of = (...tenants) => tenants.map((tenant) => ({ tenant }));

describeOn(SQL, 'numbers for each tenant', (kind) => {
  describe.each(Object.keys(OPENERS))('%s', (orm) => {
    async function open(ticket) {
      const url = await freshDatabase(kind);
      for (const statement of BILLS) await sql(url, statement);
      await sql(url, "INSERT INTO bill VALUES ('old', 'old', 41, 'taken')");
      const bills = await OPENERS[orm](kind, url, ticket);
      onTestFinished(bills.close);
      const stored = async () =>
        (await sql(url, "SELECT tenant, number FROM bill WHERE id <> 'old' ORDER BY tenant, number"))
          .map(({ tenant, number }) => `${tenant.slice(0, 5)}${number}`)
          .join(' ');
      return { ...bills, stored, url };
    }

    test('each scope counts from its own largest number, whatever its text', async () => {
      const bills = await open({ scope: 'tenant' });
      const long = `q'"?${'é'.repeat(300)}`;
      await bills.insert(of('a', 'b', 'a', 'old', long));
      await bills.insert(of('b', long));
      await expect(bills.insert([{}])).rejects.toEqual(typed('INVALID_OPTION', /tenant, the scope of/));
      expect(await bills.stored()).toBe(`a1 a2 b1 b2 old42 q'"?é1 q'"?é2`);
    });

    test('a deleted number is not used again, and an imported one is passed', async () => {
      const bills = await open(GAPLESS);
      await bills.transaction((tx) => tx.insert(of('a', 'a', 'b')));
      await sql(bills.url, 'DELETE FROM bill WHERE number = 2');
      await sql(bills.url, "INSERT INTO bill VALUES ('import', 'b', 2, NULL)");
      await bills.transaction((tx) => tx.insert(of('a', 'b')));
      expect(await bills.stored()).toBe('a1 a3 b1 b2 b3');
    });

    test('another spelling of a stored scope is refused where the column takes it for the same', async () => {
      const bills = await open(GAPLESS);
      const otherCase = bills.transaction((tx) => tx.insert(of('OLD')));
      if (kind === 'mysql') await expect(otherCase).rejects.toEqual(typed('INVALID_OPTION', /spell "old"/));
      else await otherCase;
      expect(await bills.stored()).toBe(kind === 'mysql' ? '' : 'OLD1');
      expect(bills.keys.status().lastError).toBeUndefined();
    });

    test('test keys number from the stored rows again after a reset, and make no table', async () => {
      const bills = await open(GAPLESS);
      const testKeys = useTestKeys(bills.client);
      onTestFinished(testKeys.restore);
      await bills.transaction((tx) => tx.insert(of('a', 'a')));
      await sql(bills.url, "DELETE FROM bill WHERE tenant = 'a'");
      testKeys.reset();
      await bills.transaction((tx) => tx.insert([{ tenant: 'a' }, { tenant: 'old' }]));
      expect(await bills.stored()).toBe('a1 old42');
      await expect(sql(bills.url, 'SELECT * FROM keyflake_gapless')).rejects.toThrow(
        /no such table|n.t exist/,
      );
    });

    test('a write that outlives its transaction takes no number', async () => {
      const bills = await open(GAPLESS);
      let late;
      const undone = bills.transaction(async (tx) => {
        await tx.insert(of('a'));
        late = Promise.allSettled(times(3, () => tx.insert(of('a'))));
        throw new Error('undo');
      });
      await expect(undone).rejects.toThrow('undo');
      await late;
      await bills.transaction((tx) => tx.insert(of('a')));
      expect(await bills.stored()).toBe('a1');
    });
  });

  test('TypeORM: a relation is a scope, also in a cascade, and save() brings its own transaction', async () => {
    const Shop = new EntitySchema({
      name: 'Shop',
      columns: { id: keyColumn('uuidv7', { binary: true }) },
      relations: { bills: { type: 'one-to-many', target: 'Bill', inverseSide: 'shop', cascade: true } },
    });
    const number = keyColumn('ticket', { primary: false, scope: ['shop', 'year'], gapless: true });
    const Bill = new EntitySchema({
      name: 'Bill',
      columns: { id: keyColumn('snowflake'), year: { type: 'int' }, number },
      relations: { shop: { type: 'many-to-one', target: 'Shop', inverseSide: 'bills' } },
      uniques: [{ columns: ['shop', 'year', 'number'] }],
    });
    const { manager } = await openDataSource(await freshDatabase(kind), [Shop, Bill]);
    const shop = await manager.save(Shop, { bills: [{ year: 2026 }, { year: 2026 }, { year: 2027 }] });
    const later = await manager.save(Bill, { shop: { id: shop.id.toUpperCase() }, year: 2026 });
    expect([...shop.bills, later].map((bill) => bill.number)).toEqual(['1', '2', '1', '3']);
  });

  test('Prisma: a foreign key is a scope, given as such, by connect or by create', async () => {
    const db = (await openClient(kind, await migratedDatabase(kind))).extend({
      Größe: 'snowflake',
      Receipt: 'snowflake',
      'Receipt.number': { kind: 'ticket', scope: 'issuerId', gapless: true },
    });
    const { id } = await db.größe.create({});
    const create = (data) => db.$transaction(async (tx) => (await tx.receipt.create({ data })).number);
    expect([await create({ issuerId: `${id}` }), await create({ issuer: { connect: { id } } })]).toEqual([
      1, 2,
    ]);
    expect(await create({ issuer: { create: {} } })).toBe(1);
    await expect(keysOf(db).next('Receipt', { field: 'number' })).rejects.toEqual(typed('UNSUPPORTED'));
  });
});

test('only the latest scopes are kept in memory, and a forgotten one goes on where it was', async () => {
  const reads = [];
  const Bill = new EntitySchema({
    name: 'Bill',
    columns: { tenant: { type: 'int', primary: true }, number: keyColumn('ticket', { scope: 'tenant' }) },
  });
  const logger = {
    logQuery: (text) => text.includes('keyflake_largest') && reads.push(text),
    logSchemaBuild() {},
  };
  const { manager } = await openDataSource('sqlite::memory:', [Bill], { logger });
  const insert = async (tenant) => (await manager.insert(Bill, { tenant })).identifiers[0].number;
  for (let tenant = 0; tenant <= 1000; tenant++) await insert(tenant);
  expect([await insert(1000), reads.length, await insert(0), reads.length]).toEqual(['2', 1001, '2', 1002]);
});

describeOn(['mongodb'], 'numbers for each tenant', (kind) => {
  const number = { kind: 'ticket', scope: 'tenant', as: 'number' };

  test('the driver: inserts and upserts, above what is stored', async () => {
    const client = new MongoClient(await freshDatabase(kind));
    onTestFinished(() => client.close());
    const tenant = new ObjectId();
    await client.db().collection('bills').insertOne({ tenant, number: 41 });
    await client.db().collection('bills').createIndex({ tenant: 1, number: 1 }, { unique: true });
    const bills = await keyedCollection(client.db(), 'bills', { fields: { number } });
    await bills.insertMany(of(7, tenant, 7n));
    await bills.updateOne({ tenant, note: 'x' }, { $set: { paid: true } }, { upsert: true });
    expect((await bills.find().toArray()).map((bill) => bill.number)).toEqual([41, 1, 42, 2, 43]);
    await expect(
      keyedCollection(client.db(), 'other', { fields: { number: { ...number, gapless: true } } }),
    ).rejects.toEqual(typed('UNSUPPORTED', /MongoDB has none/));
  });

  test('Mongoose', async () => {
    const connection = mongoose.createConnection(await freshDatabase(kind));
    onTestFinished(() => connection.close());
    const schema = new mongoose.Schema({ tenant: mongoose.Schema.Types.ObjectId });
    schema.index({ tenant: 1, number: 1 }, { unique: true });
    const Bill = connection.model('Bill', schema.plugin(plugin, { fields: { number } }));
    const [a, b] = times(2, () => new mongoose.Types.ObjectId());
    const bills = [await Bill.create({ tenant: a }), ...(await Bill.insertMany(of(`${a}`, b)))];
    expect(bills.map((bill) => bill.number)).toEqual([1, 2, 1]);
  });
});
