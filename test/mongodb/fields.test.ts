import { keyedCollection, keysOf, pkFactory } from 'keyflake/mongodb';
import { MongoClient, ObjectId, UUID } from 'mongodb';
import { expect, onTestFinished, test } from 'vitest';
import { describeOn, freshDatabase } from '../support/databases.js';
import { recordWarnings, typed } from '../support/helpers.js';

describeOn(['mongodb'], 'the driver', (kind) => {
  async function database(options) {
    const client = new MongoClient(await freshDatabase(kind), options);
    onTestFinished(() => client.close());
    return client.db();
  }

  test('a field other than _id gets keys above those stored, and keeps them', async () => {
    const db = await database();
    await db.collection('orders').insertOne({ n: 0, number: 500 });
    await db.collection('orders').createIndex({ number: 1 }, { unique: true });
    const orders = await keyedCollection(db, 'orders', {
      fields: { number: { kind: 'ticket', as: 'number' } },
    });
    await orders.insertMany([{ n: 1 }, { n: 2, number: '7' }]);
    for (let round = 0; round < 2; round++) {
      await orders.updateOne({ n: 3 }, { $set: { round } }, { upsert: true });
      await orders.updateOne({ n: 4 }, [{ $replaceWith: { n: 4 } }], { upsert: true });
    }
    await expect(orders.replaceOne({ n: 1 }, { n: 1 })).rejects.toEqual(
      typed('UNSUPPORTED', /without number/),
    );
    expect((await orders.find().sort('n').toArray()).map(({ number }) => number)).toEqual([
      500, 501, 7, 502, 503,
    ]);
    expect(await orders.findOne({ number: '501' })).toMatchObject({ _id: expect.any(ObjectId), n: 1 });
  });

  test('a string _id holds a UUID or a padded snowflake, found in any spelling', async () => {
    const db = await database();
    const warnings = recordWarnings();
    const users = await keyedCollection(db, 'users', { id: { kind: 'uuidv7', as: 'string' } });
    const { insertedId } = await users.insertOne({});
    expect(
      await users.countDocuments({
        $and: [{ _id: insertedId.toUpperCase() }, { _id: new UUID(insertedId) }],
      }),
    ).toBe(1);
    const events = await keyedCollection(db, 'events', { id: { kind: 'snowflake', as: 'padded' } });
    const _id = await keysOf(events).next();
    await events.insertMany([{ _id }, { _id: 5n }]);
    expect(await events.distinct('_id', { _id: { $lte: BigInt(_id) } })).toEqual([
      '0000000000000000005',
      _id,
    ]);
    expect([_id.length, warnings]).toEqual([19, []]);
  });

  test('a string _id is converted in $match and in cursor filters, until the documents are reshaped', async () => {
    const items = await keyedCollection(await database(), 'items', { id: 'snowflake' });
    const _id = `${(await items.insertOne({ name: 'a' })).insertedId}`;
    const cursors = [
      items.aggregate([{ $sort: { name: 1 } }, { $match: { _id } }]),
      items.aggregate().match({ _id }),
      items.find().filter({ _id }),
      items.aggregate([{ $group: { _id: '$name' } }, { $match: { _id: 'a' } }]),
    ];
    for (const cursor of cursors) expect(await cursor.toArray()).toHaveLength(1);
  });

  test('count() takes an id as text, and an upsert that projects keeps its ticket', async () => {
    const items = await keyedCollection(await database(), 'items', {
      id: 'snowflake',
      fields: { number: 'ticket' },
    });
    await items.createIndex({ number: 1 }, { unique: true });
    const _id = `${(await items.insertOne({ name: 'a', old: true })).insertedId}`;
    for (const $project of [{ old: 0 }, { name: 1 }])
      await items.updateOne({ _id }, [{ $project }], { upsert: true });
    expect(await (items.count ?? items.countDocuments).call(items, { _id, number: 1 })).toBe(1);
  });

  test('a bulk builder as the first write gets keys that need no database, of the stored type only', async () => {
    const db = await database({ pkFactory: pkFactory('uuidv7') });
    await db.collection('olds').insertOne({ _id: new ObjectId() });
    const insert = (name) => db.collection(name).initializeOrderedBulkOp().insert({}).execute();
    expect((await insert('items')).insertedIds[0]).toBeInstanceOf(UUID);
    await expect(insert('olds')).rejects.toEqual(typed('KEY_TYPE_MISMATCH'));
  });

  test('a text key that others stored in another letter case is reached by either spelling', async () => {
    const db = await database();
    const [stored, own] = ['01arz3ndektsv4rrffq69g5faw', '01ARZ3NDEKTSV4RRFFQ69G5FAV'];
    await db.collection('docs').insertMany([{ _id: stored }, { _id: own }]);
    const docs = await keyedCollection(db, 'docs', { id: 'ulid' });
    for (const _id of [stored, own.toLowerCase()]) {
      expect(await docs.countDocuments({ _id })).toBe(1);
      expect(await docs.countDocuments({ _id: { $ne: _id } })).toBe(1);
      await docs.updateOne({ _id }, { $set: { n: 1 } }, { upsert: true });
      await docs.replaceOne({ _id }, { _id, n: 2 }, { upsert: true });
      await expect(docs.insertOne({ _id })).rejects.toMatchObject({ code: 11000 });
    }
    expect(await docs.find().sort('_id').toArray()).toEqual([own, stored].map((_id) => ({ _id, n: 2 })));
  });
});
