import 'reflect-metadata';
import { createSnowflake, decodeObjectId, decodeSnowflake } from 'keyflake';
import { keyedCollection, keysOf, pkFactory } from 'keyflake/mongodb';
import { MaxKey, MongoClient, ObjectId, UUID } from 'mongodb';
import { Column, DataSource, Entity, ObjectIdColumn } from 'typeorm';
import { describe, expect, onTestFinished, test } from 'vitest';
import { adapterSuite, asText } from '../support/adapter-suite.js';
import { describeOn, freshDatabase, heldLeases } from '../support/databases.js';
import { typed } from '../support/helpers.js';

function connect(url, options) {
  const client = new MongoClient(url, options);
  onTestFinished(() => client.close());
  return client;
}

const upsert = { upsert: true };
const idTypes = async (collection) =>
  (await collection.aggregate([{ $group: { _id: { $type: '$_id' }, n: { $sum: 1 } } }]).toArray()).map(
    ({ _id, n }) => [_id, n],
  );

describeOn(['mongodb'], 'the driver', (kind) => {
  adapterSuite({
    parallelTransactions: true,
    emptyDatabase: () => freshDatabase(kind),
    gapless: false,
    async openBills(url, ticket, options) {
      const client = connect(url);
      const fields = { number: { kind: 'ticket', as: 'number', ...ticket } };
      const bills = await keyedCollection(client.db(), 'bills', {
        id: { kind: 'uuidv7', publicName: 'bill' },
        fields,
        ...options,
      });
      return {
        insert: (rows) => bills.insertMany(rows.map(({ id: _id, ...rest }) => ({ _id, ...rest }))),
        upsert: (row) => bills.updateOne({ note: row.note }, { $set: row }, upsert),
        stored: () => bills.find().toArray(),
        keys: keysOf(bills),
        close: () => client.close(),
      };
    },
    async open(url, id, options) {
      const client = connect(url, { maxPoolSize: 2 });
      await client.db().collection('items').createIndex({ email: 1 });
      const items = await keyedCollection(client.db(), 'items', { id, ...options });
      const insertIn = (session) => async (rows) => {
        const { insertedIds } = await items.insertMany(
          rows.map(({ id: _id, email }) => ({ _id, email })),
          { session },
        );
        return Object.values(insertedIds).map(String);
      };
      return {
        insert: insertIn(undefined),
        upsert: (email, name) => items.updateOne({ email }, { $set: { name } }, upsert),
        stored: async () => asText(await items.find().sort('email').toArray()),
        transaction: (body) =>
          client.withSession((session) => session.withTransaction(() => body(insertIn(session)))),
        keys: keysOf(items),
        client,
        close: () => client.close(),
      };
    },
  });

  const SET_UPS = {
    collection: async (url, id) => keyedCollection(connect(url).db(), 'items', { id }),
    database: async (url, id) =>
      connect(url)
        .db(undefined, { pkFactory: pkFactory(id) })
        .collection('items'),
    client: async (url, id) =>
      connect(url, { pkFactory: pkFactory(id) })
        .db()
        .collection('items'),
  };

  describe.each(Object.entries(SET_UPS))('set up for a %s', (_, setUp) => {
    test.each([
      ['snowflake', 'long'],
      ['ticket', 'long'],
      ['uuidv7', 'binData'],
      ['objectid', 'objectId'],
    ])('every write makes a %s', async (id, type) => {
      const items = await setUp(await freshDatabase(kind), id);
      const set = { $set: { seen: true } };
      const upserts = async () => {
        await items.updateOne({ n: 1 }, set, upsert);
        await items.updateMany({ n: 2 }, { $setOnInsert: { fresh: true } }, upsert);
        await items.updateOne({ n: 3 }, [set], upsert);
        await items.updateOne({ n: 4 }, [{ $replaceWith: { n: 4 } }], upsert);
        await items.findOneAndUpdate({ n: 5, _id: { $exists: true } }, set, upsert);
        await items.bulkWrite([
          { updateOne: { filter: { n: 6 }, update: set, upsert: true } },
          { updateMany: { filter: { n: 7 }, update: [set], upsert: true } },
        ]);
      };
      await upserts();
      const before = await items.find().toArray();
      await upserts();
      expect(await items.find().toArray()).toEqual(before);

      await items.insertOne({});
      await items.insertMany([{}, { _id: null }]);
      await items.bulkWrite([{ insertOne: { document: {} } }]);
      expect(await idTypes(items)).toEqual([[type, 11]]);
      const ours = (await items.find().toArray()).filter(
        ({ _id }) =>
          type !== 'objectId' ||
          decodeObjectId(`${_id}`).random === decodeObjectId(`${before[0]._id}`).random,
      );
      expect(ours).toHaveLength(11);
    });

    if ('bulkWrite' in MongoClient.prototype) {
      test("the client's bulkWrite is covered", async () => {
        const items = await setUp(await freshDatabase(kind), 'snowflake');
        const { namespace } = items;
        await items.client.bulkWrite([
          { namespace, name: 'insertOne', document: {} },
          { namespace, name: 'updateOne', filter: { n: 1 }, update: { $set: { n: 1 } }, upsert: true },
        ]);
        expect(await idTypes(items)).toEqual([['long', 2]]);
      });
    }

    test('a replacement upsert needs an _id', async () => {
      const items = await setUp(await freshDatabase(kind), 'snowflake');
      const refusal = typed('UNSUPPORTED', /replacement upsert/);
      await expect(items.replaceOne({ n: 1 }, { n: 1 }, upsert)).rejects.toEqual(refusal);
      await expect(items.findOneAndReplace({ n: 1 }, { n: 1 }, upsert)).rejects.toEqual(refusal);
      await expect(
        items.bulkWrite([
          { insertOne: { document: {} } },
          { replaceOne: { filter: {}, replacement: {}, upsert: true } },
        ]),
      ).rejects.toEqual(refusal);
      await expect(items.updateOne({ _id: undefined }, { $set: { n: 1 } }, upsert)).rejects.toEqual(
        typed('UNSUPPORTED', /null/),
      );
      for (const filter of [
        { _id: 1n },
        { _id: { $eq: 2n } },
        { _id: { $in: [3n] } },
        { $and: [{ _id: 4n }] },
        { $or: [{ _id: 5n }] },
      ]) {
        await items.replaceOne(filter, { n: 1 }, upsert);
      }
      expect(await idTypes(items)).toEqual([['long', 5]]);
    });
  });

  test('collections of one database have their own generators, and share one lease', async () => {
    const url = await freshDatabase(kind);
    const db = connect(url).db();
    const read = [];
    for (const [name, id] of Object.entries({ a: 'snowflake', b: 'snowflake', c: 'uuidv4', d: 'objectid' })) {
      const items = await keyedCollection(db, name, { id });
      const { insertedId } = await items.insertOne({});
      expect(await items.findOne({ _id: `${insertedId}`.toUpperCase() })).toEqual({ _id: insertedId });
      expect(await items.countDocuments({ $or: [{ _id: { $in: [`${insertedId}`] } }] })).toBe(1);
      read.push(insertedId);
    }
    expect(read).toEqual([expect.any(BigInt), expect.any(BigInt), expect.any(UUID), expect.any(ObjectId)]);
    expect(await heldLeases(url)).toHaveLength(1);
    expect((await db.collection('a').insertOne({})).insertedId).toBeGreaterThan(read[1]);
    expect((await db.collection('plain').insertOne({})).insertedId).toBeInstanceOf(ObjectId);
  });

  test('mixed _id types are refused unless allowed', async () => {
    const db = connect(await freshDatabase(kind)).db();
    const items = await keyedCollection(db, 'items', { id: 'snowflake' });
    await expect(items.insertOne({ _id: new ObjectId() })).rejects.toEqual(typed('KEY_TYPE_MISMATCH'));
    await expect(items.updateOne({ _id: 'abc' }, { $set: { n: 1 } }, upsert)).rejects.toEqual(
      typed('INVALID_ID'),
    );
    await expect(keyedCollection(db, 'items', { id: 'uuidv7' })).rejects.toEqual(
      typed('KEY_TYPE_MISMATCH', /opened with snowflake/),
    );
    await items.insertOne({ _id: '5' });
    await items.updateOne({ n: 1 }, { $setOnInsert: { _id: 6 } }, upsert);
    expect(await items.distinct('_id', { _id: { $gt: -1, $lt: new MaxKey(), $ne: '6', $lte: '6' } })).toEqual(
      [5n],
    );
    expect(await idTypes(items)).toEqual([['long', 2]]);

    await db.collection('old').insertOne({});
    await expect(keyedCollection(db, 'old', { id: 'ticket' })).rejects.toEqual(
      typed('KEY_TYPE_MISMATCH', /already holds.*allowMixedIds/),
    );
    expect(
      (await (await keyedCollection(db, 'old', { id: 'ticket', allowMixedIds: true })).insertOne({}))
        .insertedId,
    ).toBe(1n);
  });

  test('bulk builders get keys, or say what to use', async () => {
    const db = connect(await freshDatabase(kind)).db();
    const items = await keyedCollection(db, 'items', { id: 'snowflake' });
    const bulk = items.initializeUnorderedBulkOp().insert({});
    bulk
      .find({ n: 1 })
      .upsert()
      .updateOne({ $set: { n: 1 } });
    await bulk.execute();
    expect(await idTypes(items)).toEqual([['long', 2]]);
    const tickets = await keyedCollection(db, 'tickets', { id: 'ticket' });
    expect(() => tickets.initializeOrderedBulkOp().insert({})).toThrow(typed('UNSUPPORTED', /bulkWrite/));
  });

  test("pkFactory works under TypeORM's MongoDB driver", async () => {
    @Entity()
    class Note {
      @ObjectIdColumn() _id;
      @Column('text') text;
    }
    const factory = pkFactory('objectid');
    const dataSource = await new DataSource({
      type: 'mongodb',
      url: await freshDatabase(kind),
      entities: [Note],
      pkFactory: factory,
    }).initialize();
    onTestFinished(() => dataSource.destroy());
    const { _id } = await dataSource.manager.save(Note, { text: 'a' });
    expect(decodeObjectId(`${_id}`).random).toBe(decodeObjectId(`${factory.createPk()}`).random);
  });
});

test('createPk by itself makes what needs no wait', () => {
  expect(decodeSnowflake(pkFactory(createSnowflake({ workerId: 9 })).createPk()).workerId).toBe(9);
  expect(() => pkFactory('ticket').createPk()).toThrow(typed('UNSUPPORTED'));
});
