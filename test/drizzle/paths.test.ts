import { randomBytes } from 'node:crypto';
import { PGlite } from '@electric-sql/pglite';
import Database from 'better-sqlite3';
import { desc, eq, inArray, max, sql as raw } from 'drizzle-orm';
import { drizzle as onSqlite } from 'drizzle-orm/better-sqlite3';
import { drizzle as onPglite } from 'drizzle-orm/pglite';
import { withReplicas } from 'drizzle-orm/sqlite-core';
import { drizzle as onProxy } from 'drizzle-orm/sqlite-proxy';
import { decodeSnowflake, leaseSnowflake } from 'keyflake';
import { keysOf, withKeys } from 'keyflake/drizzle';
import { memoryStore } from 'keyflake/stores';
import { useTestKeys } from 'keyflake/testing';
import { describe, expect, onTestFinished, test } from 'vitest';
import { SHOP } from '../support/adapter-suite.js';
import { describeOn, SQL } from '../support/databases.js';
import { expectDistinct, setClock, times, typed } from '../support/helpers.js';
import { argumentsOf, DIALECTS, IS_VERSION_1, openDrizzle } from './open.js';
import { LINE, ORDER, openShop, shopSchema } from './shop.js';

const DRIVERS = { sqlite: ['sqlite', 'libsql'], mysql: ['mysql'], postgres: ['postgres', 'postgres.js'] };

describeOn(SQL, 'Drizzle', (kind) => {
  describe.each(DRIVERS[kind])('through %s', (driver) => {
    test.each(kind === 'mysql' && !IS_VERSION_1 ? ['default', 'planetscale'] : ['default'])(
      'every digit survives relational queries in the %s mode, which keep their order',
      async (mode) => {
        const { db } = await openShop(kind, driver, {}, { mode });
        const orderBy = ({ id }) => desc(id);
        const lines = { orderBy, with: { notes: true, order: { columns: { id: true } } } };
        const of = { orderId: ORDER, order: { id: ORDER } };
        expect(await db.query.orders.findFirst({ orderBy, with: { lines } })).toEqual({
          id: ORDER,
          number: 7,
          total: 5,
          lines: [
            { id: LINE, ...of, notes: [{ id: expect.stringMatching(/^017f/), lineId: LINE }] },
            { id: 99n, ...of, notes: [] },
          ],
        });
      },
    );

    test('every digit survives a view', async () => {
      const { db, orders } = await openShop(kind, driver);
      const view = DIALECTS[kind].view('recent').as((qb) => qb.select({ id: orders.id }).from(orders));
      await db[kind === 'sqlite' ? 'run' : 'execute'](raw`create view recent as select id from orders`);
      await db.insert(orders).values({ id: ORDER + 1n, number: 20 });
      expect(
        await db
          .select()
          .from(view)
          .where(eq(view.id, `${ORDER}`)),
      ).toEqual([{ id: ORDER }]);
    });

    test('every digit survives joins, subqueries, unions, aggregates and returning', async () => {
      const { db, orders, line } = await openShop(kind, driver);
      const ids = (table) => db.select({ id: table.id }).from(table);
      const latest = db
        .select({ of: line.orderId, last: max(line.id).as('last') })
        .from(line)
        .groupBy(line.orderId)
        .as('latest');
      expect(await db.select().from(orders).innerJoin(latest, eq(latest.of, orders.id))).toEqual([
        { orders: { id: ORDER, number: 7, total: 5 }, latest: { of: ORDER, last: LINE } },
      ]);
      expect(await ids(orders).union(ids(line)).orderBy(desc(raw`id`))).toEqual(
        [LINE, ORDER, 99n, 9n].map((id) => ({ id })),
      );
      expect(await ids(line).where(inArray(line.id, [`${LINE - 1n}`, ' 99 ']))).toEqual([{ id: 99n }]);
      expect(
        await ids(line)
          .where(inArray(line.orderId, ids(orders)))
          .orderBy(line.id),
      ).toEqual([{ id: 99n }, { id: LINE }]);

      const insert = db.insert(line).values({ orderId: ORDER });
      const [{ id }] = await (kind === 'mysql' ? insert.$returningId() : insert.returning());
      expect(await db.select().from(line).where(eq(line.id, id))).toEqual([{ id, orderId: ORDER }]);
      if (kind !== 'mysql')
        expect(await db.delete(line).where(eq(line.id, id)).returning()).toEqual([{ id, orderId: ORDER }]);
    });

    test('a prepared statement gets new keys each time, also after a pause longer than the lease', async () => {
      const { db, orders } = await openShop(kind, driver, {
        lease: { maxClockSkewMs: Number.POSITIVE_INFINITY },
      });
      const insert = db
        .insert(orders)
        .values({ total: raw.placeholder('total') })
        .prepare('add_order');
      await Promise.all([insert.execute({ total: 1 }), insert.execute({ total: 1 })]);
      setClock(Date.now() + 3_600_000);
      await insert.execute({ total: 1 });
      const rows = await db.select().from(orders).where(eq(orders.total, 1)).orderBy(orders.id);
      expect(new Set(rows.map(({ number }) => number))).toEqual(new Set([9, 10, 11]));
      expect(decodeSnowflake(rows[2].id).time).toEqual(new Date());
    });

    if (driver === 'sqlite') return;
    test('a nested transaction gets keys', async () => {
      const { db, orders } = await openShop(kind, driver);
      await db.transaction((tx) =>
        tx.transaction(async (inner) => inner.insert(orders).values(times(40, () => ({})))),
      );
      expectDistinct(
        (await db.select().from(orders)).map(({ number }) => number),
        42,
      );
    });
  });
});

test('public ids go through relations and joins, and back', async () => {
  const { db, orders, line, note } = await openShop('sqlite', 'sqlite', {
    publicIds: { secret: randomBytes(32), prefixes: { orders: '', 'orders.number': '', line: '', note: '' } },
  });
  const keys = keysOf(db);
  const [order, last] = [keys.toPublic(orders, ORDER), keys.toPublic(line, LINE)];
  const found = await db.query.line.findFirst({
    where: IS_VERSION_1 ? { id: LINE } : eq(line.id, LINE),
    with: { order: true, notes: true },
  });
  expect(keys.toPublic(line, found)).toMatchObject({
    id: last,
    orderId: order,
    order: { id: order },
    notes: [{ lineId: last }],
  });
  const joined = await db.select().from(note).innerJoin(line, eq(line.id, note.lineId));
  expect(keys.toPublic(note, joined)).toMatchObject([
    { note: { lineId: last }, line: { id: last, orderId: order } },
  ]);
  expect(keys.fromPublic(line, { orderId: order })).toEqual({ orderId: ORDER });
});

test('better-sqlite3: sync calls use what ready() reserved, and otherwise name the cure', async () => {
  const { db, orders } = await openShop('sqlite', 'sqlite');
  const insert = (count) =>
    db.transaction((tx) =>
      tx
        .insert(orders)
        .values(times(count, () => ({})))
        .returning()
        .all(),
    );
  expect(() => insert(1)).toThrow(typed('UNSUPPORTED', /ready\(\)/));
  await keysOf(db).ready();
  expect(insert(2).map(({ number }) => number)).toEqual([9, 10]);
  expect(() => insert(500)).toThrow(typed('UNSUPPORTED', /count/));
  expect(await db.$count(orders)).toBe(4);
});

test('an old negative key loads, and test keys start above the stored ones', async () => {
  const { db, orders, line } = await openShop('sqlite', 'sqlite');
  onTestFinished(useTestKeys(db).restore);
  expect(await db.insert(orders).values({}).returning()).toMatchObject([{ number: 9 }]);
  expect(await db.insert(line).values({ orderId: -1n }).returning()).toMatchObject([{ orderId: -1n }]);
});

test('libsql: a batch gets keys', async () => {
  const { db, orders } = await openShop('sqlite', 'libsql');
  const results = await db.batch(times(2, () => db.insert(orders).values({}).returning()));
  expect(results.flat()).toMatchObject([9, 10].map((number) => ({ id: expect.any(BigInt), number })));
});

test('PGlite: a transaction gets tickets, though it holds the only connection', async () => {
  const [client, schema] = [new PGlite(), shopSchema('postgres')];
  onTestFinished(() => client.close());
  await client.exec(SHOP.join(';'));
  const db = withKeys(onPglite(...argumentsOf(client, schema, { casing: 'snake_case' })));
  const rows = await db.transaction((tx) =>
    tx
      .insert(schema.orders)
      .values(times(40, () => ({})))
      .returning(),
  );
  expect(rows.map(({ number }) => number)).toEqual(times(40, (at) => 9 + at));
});

test('a database that is not set up, and a foreign key that would round, are refused by name', () => {
  const { orders } = shopSchema('sqlite');
  expect(() => onSqlite().insert(orders).values({}).run()).toThrow(typed('NOT_SET_UP', /withKeys/));
  const { table, integer } = DIALECTS.sqlite;
  const plain = table('plain', { orderId: integer().references(() => orders.id) });
  expect(() => withKeys(onSqlite(...argumentsOf(new Database(), { plain })))).toThrow(
    typed('KEY_TYPE_MISMATCH', /sqliteKey\.ref/),
  );
});

describeOn(['mysql'], 'Drizzle', (kind) => {
  // Drizzle 1.0 refuses it itself.
  test.skipIf(IS_VERSION_1)(
    '$returningId() after an upsert is refused, since it could report the id of no row',
    async () => {
      const { db, orders } = await openShop(kind, kind);
      const upsert = db
        .insert(orders)
        .values({})
        .onDuplicateKeyUpdate({ set: { total: 1 } })
        .$returningId();
      await expect(async () => upsert).rejects.toEqual(typed('UNSUPPORTED'));
    },
  );
});

test("an awaited insert waits for the user's own leased generator, after a pause", async () => {
  const generator = await leaseSnowflake({ store: memoryStore(), maxClockSkewMs: Number.POSITIVE_INFINITY });
  onTestFinished(() => generator.close());
  const { key, table } = DIALECTS.sqlite;
  const item = table('item', { id: key(generator).primaryKey() });
  const { db, close } = await openDrizzle('sqlite', 'sqlite::memory:', { item });
  onTestFinished(close);
  db.$client.exec('CREATE TABLE item (id INTEGER PRIMARY KEY)');
  setClock(Date.now() + 3_600_000);
  const [{ id }] = await db.insert(item).values({}).returning();
  expect(decodeSnowflake(id).time).toEqual(new Date());
});

test("a placeholder for a key may be null, and a key's scope may be a placeholder", async () => {
  const { key, table, text } = DIALECTS.sqlite;
  const number = key({ kind: 'ticket', as: 'number', scope: 'ownTenant' });
  const item = table('item', {
    id: key('uuidv7').primaryKey(),
    ownTenant: IS_VERSION_1 ? text('own_tenant') : text(),
    number,
  });
  const { db, close } = await openDrizzle(
    'sqlite',
    'sqlite::memory:',
    { item },
    {},
    { casing: 'snake_case' },
  );
  onTestFinished(close);
  db.$client.exec(
    "CREATE TABLE item (id TEXT PRIMARY KEY, own_tenant TEXT, number INTEGER, UNIQUE (own_tenant, number)); INSERT INTO item VALUES ('', 'a', 6)",
  );
  const row = {
    id: raw.placeholder('id'),
    ownTenant: raw.placeholder('tenant'),
    number: raw.placeholder('number'),
  };
  const insert = db.insert(item).values(row).returning().prepare();
  const id = expect.stringMatching(/^[\da-f-]{36}$/);
  expect(await insert.execute({ id: null, tenant: 'a' })).toEqual([{ id, ownTenant: 'a', number: 7 }]);
  expect(await insert.execute({ id: null, tenant: 'a', number: null })).toEqual([
    { id, ownTenant: 'a', number: null },
  ]);
});

test('a proxy that gives rows as arrays has its largest key read, and an unreadable answer is refused', async () => {
  const client = new Database().exec(
    'CREATE TABLE item (id INTEGER PRIMARY KEY); INSERT INTO item VALUES (900000)',
  );
  const item = DIALECTS.sqlite.table('item', { id: DIALECTS.sqlite.key('ticket').primaryKey() });
  function next(read) {
    const all = async (text) => read(client.prepare(text).raw());
    const db = onProxy(IS_VERSION_1 ? { all } : async (text) => ({ rows: await all(text) }));
    return keysOf(withKeys(db, { store: memoryStore() })).next(item);
  }
  expect(await next((statement) => statement.all())).toBe(900001n);
  await expect(next((statement) => statement.get())).rejects.toEqual(
    typed('UNSUPPORTED', /cannot read the rows/),
  );
});

test('replicas read keys exactly', async () => {
  const { orders, ...rest } = shopSchema('sqlite');
  const open = () => onSqlite(...argumentsOf(new Database().exec(SHOP.join(';')), { orders, ...rest }));
  const db = withKeys(withReplicas(open(), [open()]));
  onTestFinished(keysOf(db).close);
  const [replica] = db.$replicas ?? [];
  await db.insert(orders).values({});
  // Before 0.44, Drizzle does not say which replicas it has.
  const read = () =>
    (replica ?? db.$primary).select({ id: orders.id }).from(orders).where(eq(orders.total, 5));
  expect(await read()).toEqual([{ id: ORDER }]);
});

test.skipIf(IS_VERSION_1)('a release that lacks a private part is refused by name', () => {
  const db = onSqlite();
  db.dialect.casing = undefined;
  expect(() => withKeys(db)).toThrow(typed('UNSUPPORTED', /casing/));
});

/** Not a literal, which Vite would fail to resolve in a release that lacks it. */
const CACHE = 'drizzle-orm/cache/core';

describeOn(['mysql'], 'a placeholder', (kind) => {
  test('may be a list of keys', async () => {
    const { db, line } = await openShop(kind, kind);
    const found = db
      .select({ id: line.id })
      .from(line)
      .where(raw`${line.id} in (${raw.placeholder('ids')})`)
      .prepare();
    expect(await found.execute({ ids: [`${LINE - 1n}`, '99'] })).toEqual([{ id: 99n }]);
  });
});

describeOn(['mysql'], "Drizzle's cache", (kind) => {
  test('takes a key as a parameter, and tells neighbours apart', async (context) => {
    const { Cache } = await import(/* @vite-ignore */ CACHE).catch(() => ({}));
    context.skip(!Cache || IS_VERSION_1, 'only Drizzle 0.44 and 0.45 have this cache');
    const entries = new Map();
    const methods = {
      strategy: () => 'all',
      get: async (key) => entries.get(key),
      put: async (key, rows) => entries.set(key, rows),
      onMutate() {},
    };
    const { db, line } = await openShop(kind, kind, {}, { cache: Object.assign(new Cache(), methods) });
    const ids = (id) =>
      db
        .select({ id: line.id })
        .from(line)
        .where(inArray(line.id, [id, 1n]));
    const prepared = ids(raw.placeholder('id')).prepare();
    expect([
      await ids(LINE),
      await ids(LINE + 1n),
      await prepared.execute({ id: `${LINE - 1n}` }),
      entries.size,
    ]).toEqual([[{ id: LINE }], [], [], 3]);
  });
});

describe.each(['sqlite', 'libsql'])('through %s', (driver) => {
  test("a builder's rows keep their names when they are read raw", async () => {
    const { db, orders } = await openShop('sqlite', driver);
    expect(
      await db.all(db.select({ id: orders.id, total: orders.total }).from(orders).where(eq(orders.total, 5))),
    ).toEqual([{ id: `${ORDER}`, total: 5 }]);
  });
});

test('a placeholder in a filter refuses a rounded key', async () => {
  const { db, line } = await openShop('sqlite', 'sqlite');
  const remove = db
    .delete(line)
    .where(eq(line.id, raw.placeholder('id')))
    .prepare();
  expect(() => remove.run({ id: Number(LINE) })).toThrow(typed('PRECISION_LOST'));
});
