import { randomBytes } from 'node:crypto';
import { PGlite } from '@electric-sql/pglite';
import { desc, eq, inArray, max, sql as raw, relations } from 'drizzle-orm';
import { drizzle as onSqlite } from 'drizzle-orm/better-sqlite3';
import { drizzle as onPglite } from 'drizzle-orm/pglite';
import { decodeSnowflake } from 'keyflake';
import { keysOf, withKeys } from 'keyflake/drizzle';
import { useTestKeys } from 'keyflake/testing';
import { describe, expect, onTestFinished, test } from 'vitest';
import { SHOP } from '../support/adapter-suite.js';
import { describeOn, freshDatabase, SQL, sql } from '../support/databases.js';
import { expectDistinct, setClock, times, typed } from '../support/helpers.js';
import { DIALECTS, openDrizzle } from './open.js';

const [ORDER, LINE] = [312590077454712837n, 312590077454712839n];

function shopSchema(kind) {
  const { key, table, integer } = DIALECTS[kind];
  const orders = table('orders', {
    id: key('snowflake').primaryKey(),
    number: key({ kind: 'ticket', as: 'number' }),
    total: integer(),
  });
  const line = table('line', {
    id: key('snowflake').primaryKey(),
    orderId: key.ref('snowflake').references(() => orders.id),
  });
  const note = table('note', { id: key('uuidv7').primaryKey(), lineId: key.ref('snowflake') });
  return {
    orders,
    line,
    note,
    ofOrders: relations(orders, ({ many }) => ({ lines: many(line) })),
    ofLine: relations(line, ({ one, many }) => ({
      order: one(orders, { fields: [line.orderId], references: [orders.id] }),
      notes: many(note),
    })),
    ofNote: relations(note, ({ one }) => ({
      line: one(line, { fields: [note.lineId], references: [line.id] }),
    })),
  };
}

async function openShop(kind, driver, options, config) {
  const url = await freshDatabase(kind);
  for (const statement of SHOP) await sql(url, statement);
  const schema = shopSchema(kind);
  const { db, close } = await openDrizzle(driver, url, schema, options, { casing: 'snake_case', ...config });
  onTestFinished(() => keysOf(db).close().then(close));
  return { db, ...schema };
}

const DRIVERS = { sqlite: ['sqlite', 'libsql'], mysql: ['mysql'], postgres: ['postgres', 'postgres.js'] };

describeOn(SQL, 'Drizzle', (kind) => {
  describe.each(DRIVERS[kind])('through %s', (driver) => {
    test.each(kind === 'mysql' ? ['default', 'planetscale'] : ['default'])(
      'every digit survives relational queries in the %s mode, which keep their order',
      async (mode) => {
        const { db, orders, line } = await openShop(kind, driver, {}, { mode });
        const lines = { orderBy: desc(line.id), with: { notes: true, order: { columns: { id: true } } } };
        const of = { orderId: ORDER, order: { id: ORDER } };
        expect(await db.query.orders.findFirst({ orderBy: desc(orders.id), with: { lines } })).toEqual({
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
    publicIds: { secret: randomBytes(32) },
  });
  const keys = keysOf(db);
  const [order, last] = [keys.toPublic(orders, ORDER), keys.toPublic(line, LINE)];
  const found = await db.query.line.findFirst({
    where: eq(line.id, LINE),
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
  const db = withKeys(onPglite(client, { schema, casing: 'snake_case' }));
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
  expect(() => withKeys(onSqlite({ schema: { plain } }))).toThrow(
    typed('KEY_TYPE_MISMATCH', /sqliteKey\.ref/),
  );
});

describeOn(['mysql'], 'Drizzle', (kind) => {
  test('$returningId() after an upsert is refused, since it could report the id of no row', async () => {
    const { db, orders } = await openShop(kind, kind);
    const upsert = db
      .insert(orders)
      .values({})
      .onDuplicateKeyUpdate({ set: { total: 1 } })
      .$returningId();
    await expect(async () => upsert).rejects.toEqual(typed('UNSUPPORTED'));
  });
});
