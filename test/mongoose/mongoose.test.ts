import { keyflake, keysOf } from 'keyflake/mongoose';
import mongoose, { Schema } from 'mongoose';
import { expect, onTestFinished, test } from 'vitest';
import { adapterSuite, asText } from '../support/adapter-suite.js';
import { describeOn, freshDatabase } from '../support/databases.js';
import { expectDistinct, typed } from '../support/helpers.js';

/** Not awaited, as in most applications: the first write comes before the connection. */
function connect(url) {
  const connection = mongoose.createConnection(url, { maxPoolSize: 2 });
  onTestFinished(() => connection.close());
  return connection;
}

const keyed = (fields, options) => new Schema(fields).plugin(keyflake, options);

describeOn(['mongodb'], 'Mongoose', (kind) => {
  adapterSuite({
    parallelTransactions: true,
    emptyDatabase: () => freshDatabase(kind),
    gapless: false,
    async openBills(url, ticket, options) {
      const connection = connect(url);
      const fields = { number: { kind: 'ticket', as: 'number', ...ticket } };
      const Bill = connection.model(
        'Bill',
        keyed(
          { tenant: String, note: String },
          { id: { kind: 'uuidv7', publicName: 'bill' }, fields, ...options },
        ),
      );
      return {
        insert: (rows) => Bill.insertMany(rows.map(({ id: _id, ...rest }) => ({ _id, ...rest }))),
        upsert: (row) => Bill.updateOne({ note: row.note }, row, { upsert: true }),
        stored: () => Bill.find(),
        keys: keysOf(Bill),
        close: () => connection.close(),
      };
    },
    async open(url, id, options) {
      const connection = connect(url);
      const Item = connection.model('Item', keyed({ email: String, name: String }, { id, ...options }));
      await Item.init();
      const insertIn = (session) => async (rows) => {
        const documents = rows.map(({ id: _id, email }) => ({ _id, email }));
        return (
          await (rows.length > 1
            ? Item.insertMany(documents, { session })
            : Item.create(documents, { session }))
        ).map((item) => item.id);
      };
      return {
        insert: insertIn(undefined),
        upsert: (email, name) => Item.updateOne({ email }, { name }, { upsert: true }),
        stored: async () => asText(await Item.find().sort('email').lean()),
        transaction: (body) => connection.transaction((session) => body(insertIn(session))),
        keys: keysOf(Item),
        client: connection,
        close: () => connection.close(),
      };
    },
  });

  test.each([
    ['snowflake', 'long'],
    ['ticket', 'long'],
    ['uuidv7', 'binData'],
  ])('every write makes a %s, even as the first of its model', async (id, type) => {
    const url = await freshDatabase(kind);
    const writes = [
      (Item) => Item.create({ n: 0 }),
      (Item) => new Item({ n: 1 }).save({ validateBeforeSave: false }),
      (Item) => Item.insertMany([{ n: 2 }], { lean: true }),
      (Item) => Item.findOneAndUpdate({ n: 3 }, { n: 3 }, { upsert: true }),
      (Item) => Item.updateMany({ n: 4 }, [{ $set: { n: 4 } }], { upsert: true, updatePipeline: true }),
      (Item) =>
        Item.bulkWrite([
          { insertOne: { document: { n: 5 } } },
          { updateOne: { filter: { n: 6 }, update: { n: 6 }, upsert: true } },
        ]),
      (Item) => Item.bulkSave([new Item({ n: 7 })]),
      (Item) =>
        expect(Item.replaceOne({ n: 8 }, { n: 8 }, { upsert: true })).rejects.toEqual(typed('UNSUPPORTED')),
    ];
    const fresh = () => connect(url).model('Item', keyed({ n: Number }, { id }));
    for (const write of writes) await write(fresh());
    expectDistinct(
      (await fresh().find({ _id: { $type: type } })).map((item) => item.n),
      8,
    );
  });

  test.each([
    ['snowflake', 'BigInt'],
    ['uuidv7', 'UUID'],
    ['objectid', 'ObjectId'],
  ])('a %s survives findById, populate, lean and JSON', async (id, type) => {
    const connection = connect(await freshDatabase(kind));
    const Customer = connection.model('Customer', keyed({ name: String }, { id }));
    const Order = connection.model('Order', keyed({ customer: { type, ref: 'Customer' } }, { id }));
    const customers = await Customer.insertMany([{ name: 'a' }, { name: 'b' }]);
    const order = await Order.create({ customer: customers[1] });
    const json = (value) => JSON.parse(JSON.stringify(value));

    expect(json(await Order.findById(` ${order.id.toUpperCase()} `))).toEqual({
      _id: order.id,
      customer: customers[1].id,
      __v: 0,
    });
    expect(json(await Order.findById(order.id).populate('customer')).customer).toEqual({
      _id: customers[1].id,
      name: 'b',
      __v: 0,
    });
    const lean = await Order.findById(order.id).populate('customer').lean();
    expect([`${lean._id}`, typeof lean._id, lean.customer.name]).toEqual([
      order.id,
      id === 'snowflake' ? 'bigint' : 'object',
      'b',
    ]);
  });

  test('subdocuments get keys, and a collection of another type is refused', async () => {
    const connection = connect(await freshDatabase(kind));
    const Order = connection.model(
      'Order',
      keyed({ lines: [keyed({}, { id: 'snowflake' })] }, { id: 'snowflake' }),
    );
    const { _id } = await Order.create({ lines: [{}, {}] });
    const { lines } = await Order.findById(_id).lean();
    expectDistinct(
      [_id, ...lines.map((line) => line._id)].filter((id) => typeof id === 'bigint'),
      3,
    );

    await connection.collection('olds').insertOne({});
    await expect(connection.model('Old', keyed({}, { id: 'uuidv7' })).create({})).rejects.toEqual(
      typed('KEY_TYPE_MISMATCH'),
    );
  });

  test('a rounded id is refused in a query', async () => {
    const Item = connect(await freshDatabase(kind)).model('Item', keyed({}, { id: 'snowflake' }));
    await expect(Item.findById(2 ** 60)).rejects.toEqual(typed('PRECISION_LOST'));
  });
});

test('a UUID is there from construction, and validation needs no connection', async () => {
  const offline = new mongoose.Mongoose();
  expect(new (offline.model('A', keyed({}, { id: 'uuidv7' })))().id).toMatch(/^[0-9a-f-]{36}$/);
  await expect(
    new (offline.model('B', keyed({}, { id: 'snowflake' })))().validate(),
  ).resolves.toBeUndefined();
});

test('a schema whose _id cannot hold the key is refused', () => {
  expect(() => keyed({ _id: Number }, { id: 'snowflake' })).toThrow(typed('KEY_TYPE_MISMATCH', /BigInt/));
  expect(() => keyed({})).toThrow(typed('INVALID_OPTION', /snowflake/));
});
