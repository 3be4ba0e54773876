import { createPublicIds, decodeSnowflake } from 'keyflake';
import { keyflake, keysOf } from 'keyflake/mongoose';
import mongoose, { Schema } from 'mongoose';
import { expect, onTestFinished, test } from 'vitest';
import { describeOn, freshDatabase } from '../support/databases.js';
import { expectDistinct, typed } from '../support/helpers.js';

const { Long, ObjectId } = mongoose.mongo;
const keyed = (fields, options, schemaOptions) => new Schema(fields, schemaOptions).plugin(keyflake, options);
const raw = (Model, filter = {}) => Model.collection.find(filter, { useBigInt64: true }).toArray();

describeOn(['mongodb'], 'Mongoose', (kind) => {
  /** Not awaited, as in most applications: the first write comes before the connection. */
  async function connect(url) {
    const connection = mongoose.createConnection(url ?? (await freshDatabase(kind)));
    onTestFinished(() => connection.close());
    return { connection, model: connection.model.bind(connection) };
  }

  test('a document serves as a filter', async () => {
    const Item = (await connect()).model('Item', keyed({ name: String }, { id: 'snowflake' }));
    const [item] = await Item.create([{ name: 'a' }, { name: 'b' }]);
    expect(await Item.find({ $or: [item] }).lean()).toMatchObject([{ _id: item._id }]);
    expect(await Item.aggregate([{ $match: item }])).toMatchObject([{ _id: item._id }]);
  });

  test('a keyed schema can be written as JSON', async () => {
    const Item = (await connect()).model('Item', keyed({ name: String }, { id: 'objectid' }));
    expect(JSON.parse(JSON.stringify(Item.schema)).paths).toHaveProperty('name');
  });

  test('a schema with a typeKey of its own gets keys', async () => {
    const Item = (await connect()).model(
      'Item',
      keyed({ type: { $type: String } }, { id: 'snowflake' }, { typeKey: '$type' }),
    );
    expect((await Item.create({ type: 'a' }))._id).toEqual(expect.any(BigInt));
  });

  test.each([
    ['snowflake', 'ticket'],
    ['ticket', 'uuidv7'],
    [undefined, 'snowflake'],
  ])('under a parent of %s, a subdocument gets its own %s on every first write', async (outer, inner) => {
    const url = await freshDatabase(kind);
    const parts = () => [{ name: 'a' }];
    const upsert = { upsert: true };
    const writes = [
      async (M) => expect((await M.create({ parts: parts() })).parts[0]._id).toBeTruthy(),
      async (M) => expect((await M.insertMany([{ parts: parts() }]))[0].parts[0]._id).toBeTruthy(),
      (M) => M.insertMany([{ parts: parts() }], { lean: true }),
      (M) => M.updateOne({ n: 1 }, { $push: { parts: parts()[0] } }, upsert),
      (M) => M.findOneAndUpdate({ n: 2 }, { $addToSet: { parts: { $each: parts() } } }, upsert),
      (M) => M.updateOne({ n: 3 }, { parts: parts() }, upsert),
      (M) => M.bulkWrite([{ insertOne: { document: { parts: parts() } } }]),
      (M) => M.bulkSave([new M({ parts: parts() })]),
      (M) => M.updateOne({ n: 3 }, { $set: { 'parts.0': parts()[0] } }),
      (M) => M.replaceOne({ n: 1 }, { parts: parts() }),
    ];
    let Machine;
    for (const write of writes) {
      const schema = new Schema({ n: Number, parts: [keyed({ name: String }, { id: inner })] });
      Machine = (await connect(url)).model(
        'Machine',
        outer ? schema.plugin(keyflake, { id: outer }) : schema,
      );
      await write(Machine);
    }
    const stored = await raw(Machine);
    const typeOf = (id) => id?._bsontype ?? (id > 2n ** 53n ? 'snowflake' : id > 0n && 'ticket');
    expectDistinct(
      stored.map((machine) => `${machine.parts[0]._id}`),
      8,
    );
    expect(
      new Set(stored.map((machine) => `${typeOf(machine._id)} ${typeOf(machine.parts[0]._id)}`)),
    ).toEqual(new Set([`${outer ?? 'ObjectId'} ${inner === 'uuidv7' ? 'Binary' : inner}`]));
  });

  test('single, mapped, nested and recursive subdocuments are keyed, unless _id is off', async () => {
    const part = (options) => keyed({ name: String }, { id: 'ticket' }, options);
    const reply = part();
    reply.add({ replies: [reply] });
    const fields = {
      one: part(),
      byName: { type: Map, of: part() },
      deep: { list: [part()] },
      reply,
      off: [part({ _id: false })],
    };
    const Post = (await connect()).model('Post', keyed(fields, { id: 'snowflake' }, { _id: false }));
    await Post.collection.insertOne({ _id: 1n, deep: { list: [{ _id: 70 }] }, byName: { y: { _id: 80 } } });
    const { _id } = await Post.create({
      one: {},
      byName: { x: {} },
      deep: { list: [{}] },
      reply: { replies: [{}] },
      off: [{ name: 'a' }],
    });
    await Post.updateOne({ _id }, { 'byName.z': {}, $push: { 'reply.replies.0.replies': {} } });
    const [post] = await raw(Post, { _id });
    expect(post).toMatchObject({
      one: { _id: 1n },
      byName: { x: { _id: 81n }, z: { _id: 82n } },
      deep: { list: [{ _id: 71n }] },
      reply: { _id: 1n, replies: [{ _id: 2n, replies: [{ _id: 3n }] }] },
    });
    expect(post.off).toEqual([{ name: 'a' }]);
  });

  test.each([
    ['without middleware', (Item) => new Item({ n: 1 }).save({ middleware: false })],
    [
      'an upsert without middleware',
      (Item) => Item.updateOne({ n: 1 }, { n: 1 }, { upsert: true, middleware: false }),
    ],
    [
      "the connection's",
      (Item) =>
        Item.db
          .asPromise()
          .then(() => Item.db.bulkWrite([{ model: Item, name: 'insertOne', document: { n: 1 } }])),
    ],
  ])('a first write that is %s gets a key', async (_, write) => {
    const Item = (await connect()).model('Item', keyed({ n: Number }, { id: 'ticket' }));
    await write(Item);
    await Item.create({ n: 2 });
    expect((await raw(Item)).map(({ _id }) => _id)).toEqual([1n, 2n]);
  });

  test.each([
    ['init', (Item) => Item.init()],
    ['ready', (Item) => keysOf(Item).ready()],
  ])('a new document has its snowflake after %s()', async (_, wait) => {
    const Item = (await connect()).model('Item', keyed({}, { id: 'snowflake' }));
    await wait(Item);
    expect(decodeSnowflake(new Item()._id).workerId).toBe(keysOf(Item).status().workerId);
  });

  test('a reference takes a document or any spelling, and refuses a rounded number', async () => {
    const { model } = await connect();
    const ref = { type: BigInt, ref: 'Tag' };
    const Post = model('Post', new Schema({ main: ref, tags: [ref] }));
    const [a, b, c] = await model('Tag', keyed({ name: String }, { id: 'snowflake' })).create(
      ['a', 'b', 'c'].map((name) => ({ name })),
    );
    const post = await Post.create({ main: ` ${a.id}n`, tags: [a] });
    expect(post.tags[0].name).toBe('a');
    post.tags.push(b);
    await post.save();
    await Post.updateOne({ main: a }, { $addToSet: { tags: c } });
    expect(await Post.findOne().lean()).toMatchObject({ main: a._id, tags: [a._id, b._id, c._id] });
    await expect(Post.create({ main: Number(a._id) })).rejects.toMatchObject({
      errors: { main: { reason: typed('PRECISION_LOST') } },
    });
    await expect(Post.find({ main: Number(a._id) })).rejects.toEqual(typed('PRECISION_LOST'));
  });

  test('a key is a bigint however it is read, and a Long is taken wherever an id is', async () => {
    const Item = (await connect()).model('Item', keyed({ n: Number }, { id: 'snowflake' }));
    await Item.init();
    const stream = Item.collection.watch();
    onTestFinished(() => stream.close());
    await stream.tryNext();
    const { upsertedId: id } = await Item.updateOne({ n: 1 }, { n: 1 }, { upsert: true });
    const read = [
      (await Item.aggregate([{ $match: { _id: `${id}` } }]))[0]._id,
      ...(await Item.distinct('_id')),
      (await stream.next()).documentKey._id,
    ];
    expect([typeof id, ...read]).toEqual(['bigint', id, id, id]);
    const publicIds = createPublicIds({
      entity: 'item',
      kind: 'snowflake',
      secret: crypto.getRandomValues(new Uint8Array(32)),
    });
    expect(publicIds.decode(publicIds.encode(Long.fromBigInt(id)))).toBe(id);
    expect((await Item.findById(Long.fromBigInt(id)))._id).toBe(id);
  });

  test.each(['snowflake', 'uuidv7'])(
    'with allowMixedIds, old documents load, save and delete beside a %s',
    async (id) => {
      const Item = (await connect()).model('Item', keyed({ n: Number }, { id, allowMixedIds: true }));
      const _id = new ObjectId();
      await Item.collection.insertOne({ _id, n: 1 });
      const fresh = await Item.create({ n: 2 });
      const old = await Item.findById(`${_id}`);
      await old.set('n', 3).save();
      expect(
        JSON.parse(JSON.stringify(await Item.find({ _id: { $in: [old.id, fresh.id] } }).sort('n'))),
      ).toMatchObject([
        { _id: fresh.id, n: 2 },
        { _id: `${_id}`, n: 3 },
      ]);
      await old.deleteOne();
      expect(await Item.countDocuments()).toBe(1);
    },
  );

  test("other fields get keys in their declared types, and a discriminator's only in its own documents", async () => {
    const schema = keyed(
      { _id: String, number: { type: Number, required: true, unique: true }, n: Number },
      { id: 'uuidv7', fields: { number: 'ticket' } },
    );
    const Order = (await connect()).model('Order', schema);
    const Refund = Order.discriminator(
      'Refund',
      keyed({}, { fields: { refundId: { kind: 'ticket', unique: false } } }),
    );
    const order = await Order.create({ n: 1 });
    await Refund.create({ n: 2 });
    await Refund.updateOne({ n: 3 }, { n: 3 }, { upsert: true });
    await (await Order.findById(order.id.toUpperCase()).select('n')).set('n', 0).save();
    expect((await raw(Order)).map(({ _id, number, refundId }) => [typeof _id, number, refundId])).toEqual([
      ['string', 1, undefined],
      ['string', 2, 1n],
      ['string', 3, 2n],
    ]);
    expect(await keysOf(Order).next({ field: 'number' })).toBe(4);
  });

  test('a text key that others stored in another letter case is found, saved and deleted', async () => {
    const { connection } = await connect();
    const _id = '01arz3ndektsv4rrffq69g5faw';
    await (await connection.asPromise()).db.collection('docs').insertOne({ _id });
    const Doc = connection.model('Doc', keyed({ n: Number }, { id: 'ulid' }));
    await (await Doc.findById(_id)).set({ n: 1 }).save();
    expect(await Doc.find().select('n').lean()).toEqual([{ _id, n: 1 }]);
    expect(await Doc.deleteOne({ _id })).toMatchObject({ deletedCount: 1 });
  });

  test("a deleted model's keys leave its collection", async () => {
    const { connection } = await connect();
    await connection.model('Tag', keyed({}, { id: 'objectid' })).create({});
    connection.deleteModel('Tag');
    const Tag = connection.model('Tag', new Schema({ _id: String }));
    expect((await Tag.create({ _id: 'red' }))._id).toBe('red');
  });

  test('overwrite() keeps a ticket, as it keeps the _id', async () => {
    const Bill = (await connect()).model(
      'Bill',
      keyed({ note: String, number: { type: BigInt, unique: true } }, { fields: { number: 'ticket' } }),
    );
    await (await Bill.create({ note: 'a' })).overwrite({ note: 'b' }).save();
    expect(await raw(Bill)).toMatchObject([{ note: 'b', number: 1n }]);
  });
});

test('with no connection, an invalid document is told so by save', async () => {
  const Item = new mongoose.Mongoose().model(
    'Item',
    keyed({ name: { type: String, required: true } }, { id: 'snowflake' }),
  );
  await expect(new Item().save()).rejects.toThrow(/`name` is required/);
});
