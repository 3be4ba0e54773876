import { randomBytes } from 'node:crypto';
import { decodeSnowflake } from 'keyflake';
import { keysOf } from 'keyflake/kysely';
import { CamelCasePlugin, ParseJSONResultsPlugin } from 'kysely';
import * as mysqlJson from 'kysely/helpers/mysql';
import * as postgresJson from 'kysely/helpers/postgres';
import * as sqliteJson from 'kysely/helpers/sqlite';
import { expect, onTestFinished, test } from 'vitest';
import { SHOP } from '../support/adapter-suite.js';
import { describeOn, freshDatabase, SQL, sql } from '../support/databases.js';
import { setClock, typed } from '../support/helpers.js';
import { openKysely } from './open.js';

const [ORDER, LINE] = ['312590077454712837', '312590077454712839'];
const MAP = {
  tables: {
    orders: 'snowflake',
    'orders.number': { kind: 'ticket', as: 'number' },
    line: 'snowflake',
    note: 'uuidv7',
  },
  references: { 'line.order_id': 'orders', 'note.line_id': 'line', 'orders.lines': 'line' },
};

describeOn(SQL, 'Kysely', (kind) => {
  const { jsonArrayFrom, jsonObjectFrom, jsonBuildObject } = {
    sqlite: sqliteJson,
    mysql: mysqlJson,
    postgres: postgresJson,
  }[kind];

  async function openShop(options, log) {
    const url = await freshDatabase(kind);
    for (const statement of SHOP) await sql(url, statement);
    const plugins = [new ParseJSONResultsPlugin(), new CamelCasePlugin()];
    const db = openKysely(kind, url, { ...MAP, ...options }, { plugins, log });
    onTestFinished(() => db.destroy());
    return db;
  }

  const withLines = (db) =>
    db
      .selectFrom('orders as o')
      .selectAll()
      .select((outer) => [
        jsonBuildObject({ same: outer.ref('o.id') }).as('built'),
        jsonArrayFrom(
          outer
            .selectFrom('line')
            .select(['id', 'orderId'])
            .select((inner) =>
              jsonObjectFrom(inner.selectFrom('note').select('lineId').whereRef('lineId', '=', 'line.id')).as(
                'note',
              ),
            )
            .whereRef('orderId', '=', 'o.id')
            .orderBy('id', 'desc')
            .limit(5),
        ).as('lines'),
      ])
      .where('o.id', '=', ` ${ORDER} `);

  test('a binary key is text in the program, in JSON too', async () => {
    const url = await freshDatabase(kind);
    const type = { sqlite: 'BLOB', mysql: 'BINARY(16)', postgres: 'BYTEA' }[kind];
    await sql(url, `CREATE TABLE doc (id ${type} NOT NULL PRIMARY KEY, parent ${type})`);
    const db = openKysely(kind, url, {
      tables: { doc: { kind: 'ulid', binary: true } },
      references: { 'doc.parent': 'doc' },
    });
    onTestFinished(() => db.destroy());
    const parent = '01ARZ3NDEKTSV4RRFFQ69G5FAV';
    await db.insertInto('doc').values({ parent: parent.toLowerCase() }).execute();
    const children = db.selectFrom('doc').where('parent', 'in', [parent]);
    expect(await children.selectAll().execute()).toEqual([{ id: expect.stringMatching(/^\w{26}$/), parent }]);
    // SQLite's JSON holds no bytes.
    if (kind === 'sqlite') return;
    const inJson = children.select((eb) => jsonBuildObject({ parent: eb.ref('parent') }).as('json'));
    expect(await inJson.execute()).toEqual([{ json: { parent } }]);
  });

  test('every digit survives the JSON helpers, also through a subquery', async () => {
    const db = await openShop();
    const lines = [
      { id: LINE, orderId: ORDER, note: { lineId: LINE } },
      { id: '99', orderId: ORDER, note: null },
    ];
    expect(await withLines(db).execute()).toEqual([
      { id: ORDER, number: 7, total: 5, built: { same: ORDER }, lines },
    ]);
    const outer = db.with('found', withLines).selectFrom('found');
    expect(await outer.select('found.lines').execute()).toEqual([{ lines }]);
    expect((await outer.selectAll().executeTakeFirst()).lines).toEqual(lines);
  });

  test('keys have one type in joins, aggregates and streams, and one spelling in filters', async () => {
    const db = await openShop();
    const joined = db.selectFrom('orders').innerJoin('line', 'line.orderId', 'orders.id');
    const ends = joined.select(({ fn }) => [fn.min('line.id').as('first'), fn.max('line.id').as('last')]);
    expect(await ends.select('orders.id').groupBy('orders.id').execute()).toEqual([
      { first: '99', last: LINE, id: ORDER },
    ]);
    const ids = (table) => db.selectFrom(table).select('id');
    expect(await ids('line').where('id', 'in', ['312590077454712838', 99]).execute()).toEqual([{ id: '99' }]);
    expect(
      await ids('note').where('id', '=', '{017F22E2-79B0-7CC3-98C4-DC0C0C07398F}').execute(),
    ).toHaveLength(1);
    await expect(ids('line').where('id', '=', Number(LINE)).execute()).rejects.toEqual(
      typed('PRECISION_LOST'),
    );
    // PostgreSQL streams only with pg-cursor.
    if (kind === 'postgres') return;
    const streamed = [];
    for await (const { id } of ids('line').orderBy('id').stream()) streamed.push(id);
    expect(streamed).toEqual(['99', LINE]);
  });

  test('a compiled query gets new keys each time, also after a pause longer than the lease', async () => {
    const db = await openShop({ lease: { maxClockSkewMs: Number.POSITIVE_INFINITY } });
    const insert = db
      .insertInto('orders')
      .values([{ total: 1 }, { total: 1, number: null }])
      .compile();
    await db.executeQuery(insert);
    setClock(Date.now() + 3_600_000);
    await db.executeQuery(insert);
    const rows = await db.selectFrom('orders').selectAll().where('total', '=', 1).orderBy('id').execute();
    expect(rows.map(({ number }) => number)).toEqual([9, null, 10, null]);
    expect(decodeSnowflake(rows[3].id).time).toEqual(new Date());
  });

  test('a key in an update is put into its one spelling, or refused', async () => {
    const db = await openShop();
    await db.updateTable('note').set({ id: '{017F22E2-79B0-7CC3-98C4-DC0C0C073990}' }).execute();
    expect(await db.selectFrom('note').select('id').execute()).toEqual([
      { id: '017f22e2-79b0-7cc3-98c4-dc0c0c073990' },
    ]);
    await expect(
      db
        .updateTable('note')
        .set({ lineId: Number(LINE) })
        .execute(),
    ).rejects.toEqual(typed('PRECISION_LOST'));
  });

  test('savepoints work, and a transaction is logged whole', async () => {
    const logged = [];
    const db = await openShop({}, (event) => void logged.push(event.query.sql.split(' ')[0]));
    await keysOf(db).ready();
    logged.length = 0;
    const tx = await db.startTransaction().execute();
    const inner = await tx.savepoint('s').execute();
    await inner.insertInto('line').values({ orderId: '9' }).execute();
    await inner.rollbackToSavepoint('s').execute();
    await tx.commit().execute();
    expect(logged).toEqual(['begin', 'savepoint', 'insert', 'rollback', 'commit']);
  });

  test("a failed query's stack has the caller's line", async () => {
    const db = await openShop();
    async function addTwice() {
      await db.insertInto('orders').values({ id: '9' }).execute();
    }
    const { stack } = await addTwice().catch((error) => error);
    // better-sqlite3 throws before anything is awaited, with a stack of its own.
    expect(stack).toMatch(kind === 'sqlite' ? /UNIQUE/ : /addTwice/);
  });

  test('a value that is no key may stand beside one, in a coalesce or a range', async () => {
    const db = await openShop();
    const notes = db
      .selectFrom('note')
      .select((eb) => eb.fn.coalesce(eb.fn('nullif', ['id', 'id']), eb.val('none')).as('id'));
    expect(await notes.where((eb) => eb.between('id', '017', '018')).execute()).toEqual([{ id: 'none' }]);
  });

  test('an insert that cannot be given keys is refused by name', async () => {
    const db = await openShop();
    const copy = db.insertInto('line').columns(['orderId']).expression(db.selectFrom('orders').select('id'));
    await expect(copy.execute()).rejects.toEqual(typed('UNSUPPORTED', /line\.id/));
    const merge = db.mergeInto('line').using('orders', 'orders.id', 'line.orderId').whenNotMatched();
    await expect(merge.thenInsertValues({ orderId: ORDER }).execute()).rejects.toEqual(typed('UNSUPPORTED'));
  });

  test('public ids go through nested rows, and back', async () => {
    const db = await openShop({
      publicIds: {
        secret: randomBytes(32),
        prefixes: { orders: '', 'orders.number': '', line: '', note: '' },
        strict: false,
      },
    });
    const keys = keysOf(db);
    const [order, line] = [keys.toPublic('orders', ORDER), keys.toPublic('line', LINE)];
    const { built, ...found } = await withLines(db).executeTakeFirst();
    const shown = keys.toPublic('orders', found);
    expect([shown.id, shown.lines[0]]).toEqual([order, { id: line, orderId: order, note: { lineId: line } }]);
    expect(keys.fromPublic('line', { orderId: order })).toEqual({ orderId: built.same });
  });

  if (kind !== 'postgres') return;
  test("returning, default values, an insert in a WITH, and a tenant's schema", async () => {
    const db = await openShop();
    const added = db.with('added', (each) => each.insertInto('orders').defaultValues().returningAll());
    expect(await added.selectFrom('added').selectAll().execute()).toEqual([
      { id: expect.stringMatching(/^\d{18}/), number: 9, total: null },
    ]);
    await db.schema.createSchema('tenant').execute();
    await db.schema
      .createTable('tenant.orders')
      .as(db.selectFrom('orders').select(['id', (each) => each('number', '*', 100).as('number')]))
      .execute();
    await db.schema.withSchema('tenant').createIndex('one').unique().on('orders').column('number').execute();
    expect(
      await db.withSchema('tenant').insertInto('orders').defaultValues().returning('number').execute(),
    ).toEqual([{ number: 901 }]);
  });
});

test('an insert that has no values yet still compiles', async () => {
  const db = openKysely('sqlite', await freshDatabase('sqlite'), MAP);
  onTestFinished(() => db.destroy());
  expect(db.insertInto('orders').compile().sql).toBe('insert into "orders"');
});
