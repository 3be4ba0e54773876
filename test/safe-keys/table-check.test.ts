// Before a table's first snowflake or ticket, each adapter looks at the real table.

import { PrismaLibSql } from '@prisma/adapter-libsql';
import Database from 'better-sqlite3';
import { createSnowflake } from 'keyflake';
import { withKeys } from 'keyflake/kysely';
import { keyedCollection } from 'keyflake/mongodb';
import { keyflake as plugin } from 'keyflake/mongoose';
import { memoryStore } from 'keyflake/stores';
import { Kysely, SqliteDialect } from 'kysely';
import { MongoClient } from 'mongodb';
import mongoose from 'mongoose';
import { describe, expect, onTestFinished, test } from 'vitest';
import { openKysely } from '../kysely/open.js';
import { autoKey, migration, rows, run, runScript } from '../migrate/support.js';
import { migratedDatabase, openClient } from '../prisma/support.js';
import { describeOn, freshDatabase, SQL } from '../support/databases.js';
import { typed } from '../support/helpers.js';
import { databaseWith, itemsTable, newItems, ORMS, openItems, storedIds } from './items.js';

const unsafe = (message) => typed('UNSAFE_TABLE', message);
const instagramId = () => createSnowflake({ workerId: 1, layout: 'instagram' }).next();
const SHORT_ID = '794354201395200001';

describeOn(SQL, 'the table', (kind) => {
  describe.each(ORMS)('through %s', (orm) => {
    test('needs a unique index for tickets, and may get it with no restart', async () => {
      const url = await databaseWith(kind, itemsTable('BIGINT NOT NULL'));
      const items = await openItems(orm, kind, url, 'ticket');
      await expect(items.ready()).rejects.toEqual(unsafe(/unique index on \(id\)/));
      await expect(items.insert(newItems())).rejects.toEqual(unsafe(/unique: false/));
      await run(url, 'CREATE UNIQUE INDEX by_id ON "IntegerItem" (id)');
      await items.insert(newItems());
      expect(await storedIds(url)).toEqual([1n]);
    });

    test('that still numbers itself has its tickets start above that counter', async () => {
      const url = await databaseWith(
        kind,
        `${itemsTable(kind === 'sqlite' ? 'INTEGER PRIMARY KEY AUTOINCREMENT' : autoKey(kind))};
         INSERT INTO "IntegerItem" (email) VALUES ('a'), ('b'), ('c'); DELETE FROM "IntegerItem" WHERE id > 1`,
      );
      await (await openItems(orm, kind, url, 'ticket')).insert(newItems());
      expect(await storedIds(url)).toEqual([1n, 4n]);
    });

    test('with keys of another layout is refused, unless the key has that layout or no order', async () => {
      const url = await databaseWith(
        kind,
        `${itemsTable()}; INSERT INTO "IntegerItem" (id) VALUES (${instagramId()})`,
      );
      const insert = async (...args) => (await openItems(orm, kind, url, ...args)).insert(newItems());
      await expect(insert('snowflake')).rejects.toEqual(unsafe(/These fit: instagram/));
      await insert('snowflake', { lease: { layout: 'instagram', namespace: 'instagram' } });
      await insert({ kind: 'snowflake', ordered: false });
      expect(await storedIds(url)).toHaveLength(3);
    });

    test.each(
      kind === 'sqlite' ? ['REAL', 'VARCHAR(30)'] : ['INT', 'DECIMAL(15)', 'VARCHAR(18)', 'VARCHAR(30)'],
    )('with a column of type %s is refused snowflakes', async (type) => {
      const url = await databaseWith(kind, itemsTable(`${type} PRIMARY KEY`));
      const items = await openItems(orm, kind, url, 'snowflake');
      await expect(items.insert(newItems())).rejects.toEqual(unsafe(/Make it a bigint/));
    });

    if (kind === 'postgres') return;
    test.each(['ticket', 'snowflake'])(
      'that gives raw SQL the next %s loses no row to an ignore',
      async (choice) => {
        const id = kind === 'sqlite' ? 'INTEGER PRIMARY KEY' : 'BIGINT AUTO_INCREMENT PRIMARY KEY';
        const url = await databaseWith(kind, itemsTable(id));
        // In a long tick, the next snowflake is the latest plus one.
        const items = await openItems(orm, kind, url, choice, { lease: { layout: { tickMs: 1000 } } });
        for (const item of newItems(10)) {
          await items.ignore(item);
          await run(url, `INSERT INTO "IntegerItem" (name) VALUES ('raw')`);
        }
        expect(await storedIds(url)).toHaveLength(20);
      },
    );
  });

  test('with a foreign key that Kysely was not told of is refused, with the line to add', async () => {
    const url = await databaseWith(
      kind,
      `${itemsTable()}; CREATE TABLE line (item_id BIGINT, FOREIGN KEY (item_id) REFERENCES "IntegerItem" (id))`,
    );
    const insert = async (options) =>
      (await openItems('kysely', kind, url, 'snowflake', options)).insert(newItems());
    await expect(insert()).rejects.toEqual(unsafe(/\{ "line.item_id": "IntegerItem" \}/));
    await insert({ references: { 'line.item_id': 'IntegerItem' } });
  });

  test('gives Kysely every digit of an unlisted column in JSON', async () => {
    const url = await databaseWith(
      kind,
      `CREATE TABLE line (item_id BIGINT); INSERT INTO line VALUES (${SHORT_ID})`,
    );
    const db = openKysely(kind, url, { tables: { item: 'snowflake' } });
    onTestFinished(() => db.destroy());
    const { jsonArrayFrom } = await import(`kysely/helpers/${kind}`);
    const row = await db
      .selectNoFrom(jsonArrayFrom(db.selectFrom('line').select('item_id')).as('all'))
      .executeTakeFirst();
    expect(kind === 'sqlite' ? JSON.parse(row.all) : row.all).toEqual([{ item_id: SHORT_ID }]);
  });

  test('with short snowflakes in text is refused until migrate has padded them and their foreign keys', async () => {
    const url = await migratedDatabase(kind);
    const trigger = {
      sqlite: `CREATE TRIGGER edited AFTER UPDATE ON note BEGIN UPDATE note SET body = 'edited'; END`,
      postgres: `CREATE FUNCTION edit() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.body = ''edited''; RETURN NEW; END';
        CREATE TRIGGER edited BEFORE UPDATE ON note FOR EACH ROW EXECUTE FUNCTION edit()`,
      mysql: `ALTER TABLE note ADD at TIMESTAMP DEFAULT '2020-01-01' ON UPDATE CURRENT_TIMESTAMP`,
    }[kind];
    const collation = kind === 'mysql' ? 'COLLATE utf8mb4_unicode_ci' : '';
    await run(
      url,
      `INSERT INTO "TextItem" (id, email) VALUES ('${SHORT_ID}', 'old'), ('cuid', 'older');
       CREATE TABLE note (item VARCHAR(40) ${collation}, body VARCHAR(9), FOREIGN KEY (item) REFERENCES "TextItem" (id));
       INSERT INTO note VALUES ('${SHORT_ID}', 'as it was'); ${trigger}`,
    );
    const [before] = await rows(url, 'SELECT * FROM note');
    const { textItem } = (await openClient(kind, url)).extend({ TextItem: 'snowflake' });
    const refusal = unsafe(/keyflake migrate --db <url> --table (public.)?TextItem --to snowflake/);
    await expect(textItem.create({ data: { email: 'new' } })).rejects.toEqual(refusal);
    await expect(textItem.findUnique({ where: { id: SHORT_ID } })).rejects.toEqual(refusal);

    const script = await migration(url, '--table', 'TextItem', '--to', 'snowflake');
    for (let round = 0; round < 2; round++) await runScript(url, script);
    const { id } = await textItem.create({ data: { email: 'new' } });
    expect(await textItem.findUnique({ where: { id: SHORT_ID } })).toMatchObject({ id: `0${SHORT_ID}` });
    expect(await textItem.findMany({ orderBy: { id: 'asc' } })).toMatchObject([
      { email: 'old' },
      { id },
      { id: 'cuid' },
    ]);
    expect(await rows(url, 'SELECT * FROM note')).toEqual([{ ...before, item: `0${SHORT_ID}` }]);
    await expect(run(url, "INSERT INTO note (item) VALUES ('none')")).rejects.toThrow(/foreign key/i);
    await run(url, "UPDATE note SET body = 'again'");
    expect(await rows(url, 'SELECT * FROM note')).not.toEqual([
      { ...before, item: `0${SHORT_ID}`, body: 'again' },
    ]);
  });
});

describeOn(['postgres', 'mysql'], 'a default for keys of another layout', (kind) => {
  test('is refused without that layout, and allowed with it', async () => {
    const url = await databaseWith(
      kind,
      `${itemsTable()}; INSERT INTO "IntegerItem" (id) VALUES (${instagramId()})`,
    );
    const flags = ['--table', 'IntegerItem', '--to', 'snowflake', '--default', '--no-last-insert-id'];
    await expect(migration(url, ...flags)).rejects.toThrow(/Give its --layout. These fit: instagram/);
    await runScript(url, await migration(url, ...flags, '--layout', 'instagram'));
    await run(url, `INSERT INTO "IntegerItem" (email) VALUES ('new')`);
    expect((await rows(url, 'SELECT email FROM "IntegerItem" ORDER BY id')).at(-1)).toEqual({ email: 'new' });
  });
});

test('a driver that cannot read a snowflake is refused before a row is stored', async () => {
  const url = await databaseWith('sqlite', itemsTable());
  const adapter = new PrismaLibSql({ url: url.replace('sqlite:', 'file:') });
  const { integerItem } = (await openClient('sqlite', url, adapter)).extend({ IntegerItem: 'snowflake' });
  await expect(integerItem.create({ data: { email: 'a' } })).rejects.toEqual(
    typed('PRECISION_LOST', /intMode/),
  );

  const dialect = new SqliteDialect({ database: new Database(url.slice('sqlite:'.length)) });
  const db = new Kysely({
    dialect: withKeys(dialect, { store: memoryStore(), tables: { IntegerItem: 'snowflake' } }),
  });
  onTestFinished(() => db.destroy());
  await expect(db.insertInto('IntegerItem').values(newItems()).execute()).rejects.toEqual(
    typed('PRECISION_LOST'),
  );
  expect(await storedIds(url)).toEqual([]);
});

test('Prisma before 7.3 is refused with relationJoins, and only then', async () => {
  const { base, extend } = await openClient('sqlite', await freshDatabase('sqlite'));
  const as =
    (_clientVersion, ..._previewFeatures) =>
    () =>
      extend({ IntegerItem: 'snowflake' }, {}, Object.assign(base, { _clientVersion, _previewFeatures }));
  expect(as('7.2.0', 'relationJoins')).toThrow(typed('PRECISION_LOST', /7\.3 or later/));
  expect(as('7.3.0', 'relationJoins')).not.toThrow();
  expect(as('6.19.0')).not.toThrow();
});

describeOn(['mongodb'], 'the collection', (kind) => {
  async function database() {
    const client = new MongoClient(await freshDatabase(kind));
    onTestFinished(() => client.close());
    return client.db();
  }

  test('needs a unique index for tickets, also when its first insert would make it', async () => {
    const bills = await keyedCollection(await database(), 'bills', { fields: { number: 'ticket' } });
    await expect(bills.insertOne({})).rejects.toEqual(unsafe(/unique index on \(number\)/));
    await bills.createIndex({ number: 1 }, { unique: true });
    await bills.insertOne({});
    expect(await bills.findOne()).toMatchObject({ number: 1n });
  });

  test('is refused with keys of another layout, or with short snowflakes in text', async () => {
    const db = await database();
    await db.collection('ahead').insertOne({ _id: instagramId() });
    await db.collection('short').insertOne({ _id: SHORT_ID });
    const id = { kind: 'snowflake', as: 'string' };
    await expect(keyedCollection(db, 'ahead', { id: 'snowflake' })).rejects.toEqual(unsafe(/instagram/));
    await expect(keyedCollection(db, 'short', { id })).rejects.toEqual(unsafe(/under 19 digits/));
    const padded = await keyedCollection(db, 'padded', { id });
    await padded.insertMany([{ _id: SHORT_ID }, {}]);
    expect(await padded.find({ _id: { $gte: SHORT_ID } }).toArray()).toEqual([
      { _id: `0${SHORT_ID}` },
      { _id: expect.stringMatching(/^\d{19}$/) },
    ]);
  });

  test('with short snowflakes in text is refused to Mongoose, for reads too', async () => {
    const connection = await mongoose.createConnection(await freshDatabase(kind)).asPromise();
    onTestFinished(() => connection.close());
    await connection.db.collection('items').insertOne({ _id: SHORT_ID });
    const Item = connection.model(
      'Item',
      new mongoose.Schema({}).plugin(plugin, { id: { kind: 'snowflake', as: 'string' } }),
    );
    await Item.init();
    await expect(Item.create({})).rejects.toEqual(unsafe(/under 19 digits/));
    await expect(Item.findById(SHORT_ID)).rejects.toEqual(unsafe(/under 19 digits/));
  });

  test('takes no document from $merge or $out that lacks its key', async () => {
    const db = await database();
    const [orders, archive] = await Promise.all(
      ['orders', 'archive'].map((name) => keyedCollection(db, name, { id: 'snowflake' })),
    );
    const plain = db.collection('plain');
    await Promise.all([plain.insertOne({ n: 1 }), orders.insertOne({ n: 1 })]);
    const refused = typed('UNSUPPORTED', /cannot give them their _id/);
    expect(() => plain.aggregate([{ $merge: 'orders' }])).toThrow(refused);
    expect(() => plain.aggregate().out('orders')).toThrow(refused);
    expect(() =>
      orders.aggregate([{ $unset: '_id' }, { $merge: { into: { db: db.databaseName, coll: 'archive' } } }]),
    ).toThrow(refused);
    await orders.aggregate([{ $match: { n: 1 } }, { $merge: 'archive' }]).toArray();
    await orders
      .aggregate([{ $set: { n: 2 } }, { $merge: { into: 'orders', whenNotMatched: 'discard' } }])
      .toArray();
    await orders.aggregate([{ $out: 'report' }]).toArray();
    expect([await archive.countDocuments(), await orders.countDocuments({ n: 2 })]).toEqual([1, 1]);
  });
});
