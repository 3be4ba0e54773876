// Runs under `node --test` in a project that has Prisma 8 and the packed package. DATABASE_URL has the contract's tables.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, test } from 'node:test';
import { inspect } from 'node:util';
import postgres from '@prisma/orm-postgres/runtime';
import { contractFromJson } from '@prisma/orm-postgres/static';
import { createPublicIds } from 'keyflake';
import * as prisma7 from 'keyflake/prisma';
import { keysOf, withKeys } from 'keyflake/prisma8';
import { postgresStore } from 'keyflake/stores';
import { adapterSuite } from 'keyflake/testing';
import pg from 'pg';

const secret = process.env.KEYFLAKE_SECRET;
const json = readFileSync('contract.json', 'utf8');
const idsOf = (entity, kind = 'snowflake') => createPublicIds({ entity, kind, secret });
const USUAL = {
  IntegerItem: 'snowflake',
  TextItem: 'uuidv7',
  Bill: 'uuidv7',
  'Bill.number': { kind: 'ticket', unique: false },
  Session: 'uuidv7',
};

const template = new URL(process.env.DATABASE_URL);
const admin = new pg.Pool({
  connectionString: Object.assign(new URL(template), { pathname: 'postgres' }).href,
});
const made = [];
after(async () => {
  for (const name of made) await admin.query(`DROP DATABASE ${name} WITH (FORCE)`);
  await admin.end();
});

async function emptyDatabase() {
  const name = `${template.pathname.slice(1)}_${made.length}`;
  made.push(name);
  await admin.query(`CREATE DATABASE ${name} TEMPLATE ${template.pathname.slice(1)}`);
  return Object.assign(new URL(template), { pathname: name }).href;
}

function open(url, { models, ...options } = {}, text = json) {
  const client = { contract: contractFromJson(JSON.parse(text)), url, poolOptions: { max: 2 } };
  return withKeys(postgres, client, { publicIds: { secret }, ...options, models: { ...USUAL, ...models } });
}

const poolOf = (connectionString) =>
  new pg.Pool({ connectionString, allowExitOnIdle: true }).on('error', () => {});

adapterSuite({
  test,
  parallelTransactions: true,
  emptyDatabase,
  storeOf: async (url) => postgresStore(poolOf(url)),
  async open(url, id, options) {
    const name = ['snowflake', 'ticket'].includes(id.kind ?? id) || id.nextBatch ? 'IntegerItem' : 'TextItem';
    const db = open(url, { ...options, models: { [name]: id } });
    const items = (on) => on.orm.public[name];
    const insertWith = (on) => async (rows) => (await items(on).createAll(rows)).map((row) => `${row.id}`);
    const stored = async () =>
      await items(db)
        .orderBy((row) => row.email.asc())
        .all();
    return {
      insert: insertWith(db),
      upsert: (email, given) =>
        items(db).upsert({ create: { email, name: given }, update: { name: given }, conflictOn: ['email'] }),
      stored: async () => (await stored()).map((row) => ({ id: `${row.id}`, name: row.name })),
      transaction: (body) => db.transaction((tx) => body(insertWith(tx))),
      keys: { ...keysOf(db), next: (count) => keysOf(db).next(name, count) },
      client: db,
      close: () => db.close(),
    };
  },
  async openBills(url, ticket, options) {
    const models = {
      Bill: { kind: 'uuidv7', publicName: 'bill' },
      'Bill.number': { kind: 'ticket', ...ticket },
    };
    const db = open(url, { ...options, models });
    const keys = keysOf(db);
    const writer = ({ orm }) => ({
      insert: async (rows) => await orm.public.Bill.createAll(rows),
      upsert: (row) => orm.public.Bill.upsert({ create: row, update: row, conflictOn: ['note'] }),
    });
    return {
      ...writer(db),
      stored: async () => await db.orm.public.Bill.all(),
      transaction: (body) => db.transaction((tx) => body(writer(tx))),
      keys: {
        ...keys,
        toPublic: (row) => keys.toPublic('Bill', row),
        fromPublic: (row) => keys.fromPublic('Bill', row),
      },
      close: () => db.close(),
    };
  },
});

test('public columns: nested writes, filters, aggregates, the SQL builder and errors', async (t) => {
  const url = await emptyDatabase();
  const db = open(url);
  t.after(() => db.close());
  const { Buyer, Order } = db.orm.public;
  const id = idsOf('Buyer').encode(770001);
  assert.equal((await Buyer.create({ email: 'first' })).id, idsOf('Buyer').encode(1));
  const { orders, sessions } = await Buyer.include('orders')
    .include('sessions')
    .create({ id, email: 'a', orders: (each) => each.create([{}]), sessions: (each) => each.create([{}]) });
  const [stored] = (await poolOf(url).query('SELECT o.id, s.id AS session FROM "Order" o, "Session" s')).rows;
  const order = idsOf('Order').encode(stored.id);
  assert.deepEqual(orders, [{ id: order, number: 1n, buyerId: id }]);
  assert.deepEqual(sessions, [{ id: idsOf('Session', 'uuid').encode(stored.session), buyerId: id }]);

  assert.equal((await Order.where((each) => each.id.in([order])).all()).length, 1);
  assert.deepEqual(await Order.aggregate((each) => ({ last: each.max('id') })), { last: order });
  const [added] = await db
    .runtime()
    .query(
      db.sql.public.Order.insert([{ buyerId: id }])
        .returning('id', 'number')
        .build(),
    )
    .toArray();
  assert.ok(added.number === 2n && idsOf('Order').decode(added.id) > BigInt(stored.id));

  for (const raw of [770001, '770001', order])
    await assert.rejects(Buyer.first({ id: raw }), { code: 'INVALID_PUBLIC_ID', status: 404 });
  for (const failing of [
    () => Buyer.create({ id, email: 'b' }),
    () => Order.create({ buyerId: idsOf('Buyer').encode(770002) }),
  ])
    await assert.rejects(failing, (error) => !assert.doesNotMatch(inspect(error, { depth: 8 }), /77000\d/));
});

test('a given ticket raises the counter, and a savepoint gives a gapless number back', async (t) => {
  const db = open(await emptyDatabase(), {
    models: { 'Bill.number': { kind: 'ticket', scope: 'tenant', gapless: true, unique: false } },
  });
  t.after(() => db.close());
  const { id: buyerId } = await db.orm.public.Buyer.create({ email: 'a' });
  const numbers = [];
  for (const number of [undefined, 2n, undefined])
    numbers.push((await db.orm.public.Order.create({ buyerId, number })).number);
  assert.deepEqual(numbers, [1n, 2n, 3n]);

  const add = async ({ orm }) => (await orm.public.Bill.create({ tenant: "o'k \\ $1" })).number;
  await assert.rejects(add(db), { code: 'UNSUPPORTED' });
  await db.transaction(async (tx) => {
    await assert.rejects(
      tx.transaction((inner) => add(inner).then(() => Promise.reject(new Error('undo')))),
      /undo/,
    );
    assert.equal(await add(tx), 1);
    assert.equal(await keysOf(tx).next('Bill', { field: 'number', scope: { tenant: "o'k \\ $1" } }), 2);
  });
});

test('a nested write in a transaction gets its keys, but no gapless number', async (t) => {
  const url = await emptyDatabase();
  const [db, gapless] = [
    open(url),
    open(url, { models: { 'Order.number': { kind: 'ticket', gapless: true } } }),
  ];
  t.after(() => Promise.all([db.close(), gapless.close()]));
  const create = (email) => (tx) =>
    tx.orm.public.Buyer.include('orders').create({ email, orders: (each) => each.create([{}]) });
  assert.equal((await db.transaction(create('a'))).orders[0].number, 1n);
  await assert.rejects(gapless.transaction(create('b')), {
    code: 'UNSUPPORTED',
    message: /a call of their own/,
  });
});

test('set-up refuses a plain foreign key to a public key, and the entry point for Prisma 7', () => {
  const plain = JSON.parse(json);
  Object.assign(plain.storage.namespaces.public.entries.table.Order.columns.buyerId, {
    codecId: 'pg/int4@1',
    typeParams: undefined,
  });
  assert.throws(
    () => withKeys(postgres, { contract: plain }, { models: USUAL, publicIds: { secret } }),
    /Order.buyerId refers to Buyer.id/,
  );
  const db = open(template.href);
  assert.throws(() => prisma7.keyflake({ models: {} })(db), /keyflake\/prisma8/);
  assert.throws(
    () => postgres({ contract: contractFromJson(JSON.parse(json)), url: template.href }),
    /keyflake/,
  );
});
