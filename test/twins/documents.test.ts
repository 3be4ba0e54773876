import { MongoClient } from 'mongodb';
import mongoose from 'mongoose';
import { describe, onTestFinished, test } from 'vitest';
import { describeOn, freshDatabase } from '../support/databases.js';
import { DECOYS, expectTwinsToAgree, KEY_TYPES, loadAdapter, OFFSET } from './twins.js';

const storedAt = (offset) =>
  [1n, 2n, 3n, 4n, 5n].map((id, at) => ({
    _id: offset + id,
    id: DECOYS[at % 4],
    total: 100 + (at % 3),
    inner: { _id: DECOYS[at % 4] },
  }));

/** One generated read or write, in forms that a collection and a model share. */
async function documentCase({ items, rows, reset }, keyOf, choices) {
  const [form, pick] = [choices.form.bind(choices), choices.pick.bind(choices)];
  const key = () => keyOf(1 + choices.below(7));
  const filter = (depth = 0) =>
    form({
      key: () => ({ _id: key() }),
      comparison: () => ({ _id: { [pick('$eq', '$ne', '$gt', '$gte', '$lt', '$lte')]: key() } }),
      list: () => ({ _id: { [pick('$in', '$nin')]: [key(), key()] } }),
      $not: () => ({ _id: { $not: { $gt: key() } } }),
      decoy: () => ({ [pick('id', 'inner._id')]: pick(...DECOYS) }),
      logic: depth === 0 && (() => ({ [pick('$and', '$or', '$nor')]: [filter(1), filter(1)] })),
    });
  const sort = { _id: pick(1, -1) };
  const pipeline = (...stages) => rows(items.aggregate(stages));
  const reads = {
    find: () => rows(items.find(filter()).sort(sort).limit(3)),
    count: async () => ({ n: await items.countDocuments(filter()) }),
    distinct: async () => (await items.distinct('_id', filter())).toSorted(),
    $match: () => pipeline({ $sort: sort }, { $match: filter() }),
    $group: () =>
      pipeline(
        { $match: filter() },
        { $group: { _id: '$id', last: { $max: '$_id' } } },
        { $match: { _id: { $ne: pick(...DECOYS) } } },
        { $sort: sort },
      ),
  };
  const set = () => ({ $set: { id: pick(...DECOYS), total: 109 } });
  const writes = {
    insert: () => items.insertMany([{ _id: keyOf(20), id: pick(...DECOYS) }]),
    update: () => items.updateMany(filter(), set()),
    upsert: () => items.updateOne({ _id: key() }, set(), { upsert: true }),
    replace: () => items.replaceOne({ _id: key() }, { total: 108 }, { upsert: true }),
    delete: () => items.deleteMany(filter()),
    bulkWrite: () =>
      items.bulkWrite([
        { deleteMany: { filter: filter() } },
        { updateOne: { filter: { _id: key() }, update: set(), upsert: true } },
      ]),
  };
  if (choices.below(5) > 0) return form(reads);
  try {
    await form(writes);
    return await rows(items.find().sort(sort));
  } finally {
    await reset();
  }
}

const OPENERS = {
  async mongodb(url, isKeyed) {
    const client = new MongoClient(url);
    onTestFinished(() => client.close());
    const { keyedCollection } = await loadAdapter('mongodb');
    const items = isKeyed
      ? await keyedCollection(client.db(), 'items', { id: 'snowflake' })
      : client.db().collection('items', { useBigInt64: true });
    return { items, collection: items, rows: (cursor) => cursor.toArray() };
  },

  async mongoose(url, isKeyed) {
    const connection = await mongoose.createConnection(url, { useBigInt64: !isKeyed }).asPromise();
    onTestFinished(() => connection.close());
    const schema = new mongoose.Schema(
      { _id: BigInt, id: String, total: Number, inner: { _id: String } },
      { versionKey: false },
    );
    if (isKeyed) schema.plugin((await loadAdapter('mongoose')).keyflake, { id: 'snowflake' });
    const items = connection.model('item', schema);
    return { items, collection: items.collection, rows: (query) => query.lean?.() ?? query };
  },
};

describeOn(['mongodb'], 'documents', (kind) => {
  describe.each(Object.keys(OPENERS))('through %s', (library) => {
    test.each([
      ['string', String],
      ['bigint', BigInt],
    ])(
      'a query means the same with keys as %s',
      async (_, given) => {
        async function open(offset, keyOf) {
          const opened = await OPENERS[library](await freshDatabase(kind), offset > 0n);
          const reset = () =>
            opened.collection.deleteMany({}).then(() => opened.collection.insertMany(storedAt(offset)));
          await reset();
          return (choices) => documentCase({ ...opened, reset }, keyOf, choices);
        }
        const [plain, keyed] = [
          await open(0n, BigInt),
          await open(OFFSET, (small) => given(OFFSET + BigInt(small))),
        ];
        await expectTwinsToAgree({ plain, keyed, type: KEY_TYPES.bigint, share: 1 / 2 });
      },
      3_600_000,
    );
  });
});
