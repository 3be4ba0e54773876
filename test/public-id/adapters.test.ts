import { Exclude, Expose, instanceToPlain } from 'class-transformer';
import { createPublicIds } from 'keyflake';
import * as kysely from 'keyflake/kysely';
import * as mongodb from 'keyflake/mongodb';
import * as plugin from 'keyflake/mongoose';
import * as prisma from 'keyflake/prisma';
import { keyColumn, keysOf } from 'keyflake/typeorm';
import { MongoClient } from 'mongodb';
import mongoose, { Schema } from 'mongoose';
import { EntitySchema, In, Not } from 'typeorm';
import { expect, onTestFinished, test } from 'vitest';
import { openKysely } from '../kysely/open.js';
import { migratedDatabase, openClient } from '../prisma/support.js';
import { describeOn, freshDatabase, SQL, sql } from '../support/databases.js';
import { times, typed } from '../support/helpers.js';
import { openDataSource } from '../typeorm/support.js';

const secret = crypto.getRandomValues(new Uint8Array(32));
const publicIds = { secret, prefixes: { order: 'ord' } };
const naming = (...names) => ({
  secret,
  prefixes: Object.fromEntries(names.map((name) => [name, publicIds.prefixes[name] ?? ''])),
});
const references = { 'Order.meta': false };
const encode = (entity, id, kind = 'snowflake') =>
  createPublicIds({ entity, kind, secret, prefix: publicIds.prefixes[entity] }).encode(id);
const refused = (where) => typed('INVALID_PUBLIC_ID', new RegExp(`^${where} `));

async function shop(options = { publicIds: { ...naming('order', 'Line'), references } }) {
  const Order = new EntitySchema({
    name: 'Order',
    columns: {
      id: keyColumn('snowflake', { publicName: 'order' }),
      number: keyColumn('ticket', { primary: false, unique: true, as: 'number', publicName: false }),
      meta: { type: 'simple-json', nullable: true },
    },
    relations: { lines: { type: 'one-to-many', target: 'Line', inverseSide: 'order', cascade: true } },
  });
  const Line = new EntitySchema({
    name: 'Line',
    columns: { id: keyColumn('uuidv7'), orderId: { type: 'bigint' } },
    relations: { order: { type: 'many-to-one', target: 'Order', inverseSide: 'lines' } },
  });
  const dataSource = await openDataSource('sqlite::memory:', [Order, Line], {}, options);
  const order = await dataSource.manager.save('Order', { meta: { id: '5' }, lines: [{}] });
  return { manager: dataSource.manager, keys: keysOf(dataSource), order };
}

test('TypeORM: keys and foreign keys go out and come back, with the strings of createPublicIds', async () => {
  const { manager, keys, order } = await shop();
  const id = encode('order', order.id);
  const line = { id: encode('Line', order.lines[0].id, 'uuid'), orderId: id };
  const orders = await manager.find('Order', { relations: { lines: true } });
  expect(keys.toPublic('Order', { items: orders }, { items: 'Order' })).toEqual({
    items: [{ id, number: 1, meta: { id: '5' }, lines: [line] }],
  });
  expect(keys.fromPublic('Order', keys.toPublic('Order', orders))).toEqual(orders);
  expect([keys.toPublic('Order', order.id), keys.fromPublic('Order', [id])]).toEqual([id, [order.id]]);
  expect(
    await manager.count(
      'Line',
      keys.fromPublic('Line', { where: { order: { id: In([id]) }, id: Not(Not(line.id)) } }),
    ),
  ).toBe(1);
  for (const bad of [order.id, line.id, `${id}A`, 5])
    expect(() => keys.fromPublic('Line', { orderId: bad })).toThrow(refused('Line.orderId'));
  expect(() => keys.fromPublic('Line', { order: order.id })).toThrow(refused('Line.order'));
});

test('cycles, shared rows and deep input end at once', async () => {
  const { keys, order } = await shop();
  const doubling = times(60, () => 0).reduce(
    (inner) => ({ lines: times(2, () => ({ order: inner })) }),
    order,
  );
  expect(keys.toPublic('Order', doubling).lines).toHaveLength(2);
  order.lines[0].order = order;
  expect(() => keys.toPublic('Order', order)).toThrow(typed('INVALID_OPTION', /Line\.order leads back/));
  const circle = { lines: [] };
  circle.lines.push({ order: circle });
  for (const input of [circle, JSON.parse(`${'['.repeat(5000)}${']'.repeat(5000)}`)])
    expect(() => keys.fromPublic('Order', input)).toThrow(typed('INVALID_OPTION', /200 levels/));
});

test('a missing or weak secret is named', async () => {
  const { keys, order } = await shop({});
  expect(() => keys.toPublic('Order', order)).toThrow(typed('NOT_SET_UP', /publicIds/));
  await expect(shop({ publicIds: { secret: 'short' } })).rejects.toEqual(typed('WEAK_SECRET'));
});

test('Prisma: through includes, connect, cursors and compound ids', async () => {
  const models = {
    Order: { kind: 'snowflake', publicName: 'order' },
    Line: 'snowflake',
    Tag: 'uuidv7',
    Invoice: 'ticket',
    Größe: 'snowflake',
    Member: 'snowflake',
  };
  const db = (await openClient('sqlite', await migratedDatabase('sqlite'))).extend(models, {
    publicIds: { ...naming('order', 'Line', 'Tag', 'Invoice', 'Member', 'Größe'), strict: false },
  });
  const keys = prisma.keysOf(db);
  const data = {
    meta: { id: 1 },
    invoice: { create: {} },
    lines: { create: { sku: 'a', tags: { create: { name: 't' } } } },
  };
  const order = await db.order.create({
    data,
    include: { invoice: true, lines: { include: { tags: true } }, _count: true },
  });
  const shown = JSON.parse(JSON.stringify(keys.toPublic('Order', order)));
  const id = encode('order', order.id);
  expect(shown).toMatchObject({
    id,
    meta: { id: 1 },
    _count: { lines: 1 },
    invoice: { id: encode('Invoice', 1), orderId: id },
    lines: [{ orderId: id }],
  });

  const body = {
    sku: 'b',
    order: { connect: { id } },
    tags: { connect: [{ id: shown.lines[0].tags[0].id }] },
  };
  await db.line.create({ data: keys.fromPublic('Line', body) });
  const page = {
    where: { tags: { some: { name: 't' } }, orderId: { in: [id] } },
    cursor: { id: shown.lines[0].id },
    skip: 1,
    orderBy: { id: 'asc' },
  };
  expect(await db.line.findMany(keys.fromPublic('Line', page))).toMatchObject([{ sku: 'b' }]);
  const member = await db.member.create({ data: { org: { create: {} } } });
  expect(
    await db.member.findUnique({
      where: keys.fromPublic('Member', { key: keys.toPublic('Member', member) }),
    }),
  ).toEqual(member);
  expect(() => keys.fromPublic('Line', { order: { connect: { id: `${order.id}` } } })).toThrow(
    refused('Order.id'),
  );
});

describeOn(['mongodb'], 'public ids', (kind) => {
  test('MongoDB: through declared references', async () => {
    const client = new MongoClient(await freshDatabase(kind));
    onTestFinished(() => client.close());
    const [products, orders] = await Promise.all(
      [
        ['products', 'objectid'],
        ['orders', 'snowflake'],
      ].map(([name, id]) => mongodb.keyedCollection(client.db(), name, { id, publicIds: naming(name) })),
    );
    const product = (await products.insertOne({})).insertedId;
    const { insertedId } = await orders.insertOne({ lines: [{ product, count: 2n }] });
    const keys = mongodb.keysOf(orders, { references: { 'lines.product': products, 'lines.count': false } });
    const shown = {
      _id: encode('orders', insertedId),
      lines: [{ product: encode('products', product, 'objectid'), count: '2' }],
    };
    expect(keys.toPublic(await orders.findOne())).toEqual(shown);
    expect(
      await orders.countDocuments(
        keys.fromPublic({
          $and: [{ _id: { $in: [shown._id] } }, { 'lines.product': shown.lines[0].product }],
        }),
      ),
    ).toBe(1);
  });

  test('Mongoose: through subdocuments and references, populated, lean or neither', async () => {
    const connection = mongoose.createConnection(await freshDatabase(kind));
    onTestFinished(() => connection.close());
    const keyed = (fields, options) =>
      new Schema(fields, options).plugin(plugin.keyflake, {
        id: 'snowflake',
        publicIds: { ...naming('User', 'Post', 'Post.notes'), references: { 'Post.about': 'User' } },
      });
    const hiding = { toJSON: { virtuals: true, transform: (_, { password, ...json }) => json } };
    const User = connection.model('User', keyed({ password: String }, hiding));
    const ref = { type: BigInt, ref: 'User' };
    const Post = connection.model(
      'Post',
      keyed({
        readers: [ref],
        notes: [keyed({ by: ref })],
        kind: String,
        about: { type: BigInt, refPath: 'kind' },
      }),
    );
    const user = await User.create({ password: 'x' });
    const post = await Post.create({ readers: [user._id], notes: [{ by: user._id }] });
    const keys = plugin.keysOf(Post);
    const by = encode('User', user._id);
    const shown = {
      _id: encode('Post', post._id),
      __v: 0,
      readers: [by],
      notes: [{ _id: encode('Post.notes', post.notes[0]._id), by }],
    };
    expect([keys.toPublic(post), keys.toPublic(await Post.findOne().lean())]).toEqual([shown, shown]);
    expect(keys.toPublic(await post.populate('readers')).readers).toEqual([{ _id: by, id: by, __v: 0 }]);
    expect(await Post.countDocuments(keys.fromPublic({ 'notes.by': by, readers: { $all: [by] } }))).toBe(1);
    expect(() => keys.fromPublic({ notes: [{ by: user.id }] })).toThrow(refused('Post.notes.by'));
    expect(keys.toPublic({ about: user._id })).toEqual({ about: by });
  });

  test("MongoDB: the driver's own ObjectIds, with no store", async () => {
    const client = new MongoClient(await freshDatabase(kind));
    onTestFinished(() => client.close());
    const { insertedId } = await client
      .db()
      .collection('users')
      .insertOne({ name: 'a', tags: ['x'] });
    const open = (name, more) =>
      mongodb.keyedCollection(client.db(), name, { publicIds: { ...naming(name), ...more } });
    const users = await open('users', { references: { 'users.tags': false } });
    const notes = await open('notes', { references: { 'notes.by': users } });
    const [keys, id] = [mongodb.keysOf(users), encode('users', insertedId, 'objectid')];
    expect(keys.toPublic(await users.findOne({ _id: keys.parseId(id) }))).toEqual({
      _id: id,
      name: 'a',
      tags: ['x'],
    });
    await notes.updateOne({ by: insertedId }, { $set: { seen: true } }, { upsert: true });
    expect(keys.toPublic(notes, await notes.findOne())).toEqual({
      _id: expect.stringMatching(/^[\w-]{32}$/),
      by: id,
      seen: true,
    });
    expect(mongodb.keysOf(notes).resolve(id)).toMatchObject({
      entity: { collectionName: 'users' },
      id: insertedId,
    });
    expect(() => keys.toPublic({ friend: insertedId })).toThrow(typed('UNDECLARED', /"users.friend": false/));
    expect(() => keys.fromPublic({ $ne: null })).toThrow(typed('INVALID_PUBLIC_ID'));
    expect((await client.db().listCollections().toArray()).map(({ name }) => name).sort()).toEqual([
      'notes',
      'users',
    ]);
  });

  test('Mongoose: its own ObjectIds, and those of subdocuments, are hidden or declared', async () => {
    const url = await freshDatabase(kind);
    async function open(publicIds) {
      const connection = mongoose.createConnection(url);
      onTestFinished(() => connection.close());
      const User = connection.model('User', new Schema({}));
      const fields = {
        by: { type: Schema.ObjectId, ref: 'User' },
        notes: [{ text: String }],
        token: Schema.ObjectId,
      };
      const Post = connection.model('Post', new Schema(fields).plugin(plugin.keyflake, { publicIds }));
      const post = await Post.create({ by: await User.create({}), notes: [{ text: 'a' }] });
      return { keys: plugin.keysOf(Post), Post, post };
    }
    const declared = { ...naming('Post', 'User', 'Post.notes'), references: { 'Post.token': false } };
    for (const [settings, line] of [
      [{ ...declared, ...naming('Post', 'User') }, /"Post.notes": ""/],
      [{ ...declared, references: {} }, /"Post.token": false/],
    ]) {
      const { keys, post } = await open(settings);
      expect(() => keys.toPublic(post)).toThrow(typed('UNDECLARED', line));
    }
    const { keys, Post, post } = await open(declared);
    const hide = (entity, { _id }) => ({ _id: encode(entity, _id, 'objectid') });
    const shown = keys.toPublic(Post, post);
    expect(shown).toMatchObject({
      ...hide('Post', post),
      by: hide('User', post.by),
      notes: [hide('Post.notes', post.notes[0])],
    });
    expect(keys.toPublic({ latest: [post] }).latest).toEqual([shown]);
    expect((await Post.findById(keys.parseId(Post, shown._id))).id).toBe(post.id);
    expect(keys.resolve(shown._id).entity).toBe(Post);
  });
});

describeOn(SQL, 'Kysely', (kind) => {
  test("the database's own keys go through toPublic, and other columns are declared once", async () => {
    const url = await freshDatabase(kind);
    const numbered = { sqlite: 'INTEGER', mysql: 'INT AUTO_INCREMENT', postgres: 'SERIAL' }[kind];
    await sql(url, `CREATE TABLE users (id ${numbered} PRIMARY KEY, name TEXT, age INTEGER, boss INTEGER)`);
    function open(references) {
      const tables = { users: { kind: 'increment', publicName: 'User' } };
      const db = openKysely(kind, url, {
        tables,
        references: { 'users.boss': 'users' },
        publicIds: { secret, references },
      });
      onTestFinished(() => db.destroy());
      return { db, keys: kysely.keysOf(db) };
    }
    const { db, keys } = open({ 'users.age': false });
    await db
      .insertInto('users')
      .values([{ name: 'a' }, { name: 'b', age: 1, boss: 1 }])
      .execute();
    const row = await db
      .selectFrom('users')
      .selectAll()
      .where('id', '=', keys.parseId('users', encode('User', 2)))
      .executeTakeFirst();
    expect(keys.toPublic('users', row)).toEqual({
      id: encode('User', 2),
      name: 'b',
      age: 1,
      boss: encode('User', 1),
    });
    expect(() => open().keys.toPublic('users', row)).toThrow(typed('UNDECLARED', /"users.age": false/));
  });
});

test('a list is read by each id alone, under any of the secrets', () => {
  const other = crypto.getRandomValues(new Uint8Array(32));
  const ids = createPublicIds({ entity: 'a', kind: 'ticket', secret: other, previousSecrets: [secret] });
  const texts = [...ids.encodeAll([1n, 2n]), 'A'.repeat(22), encode('a', 3n), undefined];
  expect([texts[1], ids.tryDecodeAll(texts), ids.encodeAll([])]).toEqual([
    ids.encode(2n),
    [1n, 2n, undefined, 3n, undefined],
    [],
  ]);
});

test("a copy keeps its row's class, so that a serializer still leaves out what the class excludes", async () => {
  class Member {
    get initial() {
      return this.name[0];
    }
  }
  Exclude()(Member.prototype, 'passwordHash');
  Expose()(Member.prototype, 'initial');
  const Members = new EntitySchema({
    name: 'Member',
    target: Member,
    columns: { id: keyColumn('snowflake'), name: { type: 'text' }, passwordHash: { type: 'text' } },
  });
  const Posts = new EntitySchema({
    name: 'Post',
    columns: { id: keyColumn('snowflake') },
    relations: { author: { type: 'many-to-one', target: 'Member', eager: true } },
  });
  const dataSource = await openDataSource(
    'sqlite::memory:',
    [Members, Posts],
    {},
    { publicIds: naming('Member', 'Post') },
  );
  const { manager } = dataSource;
  const author = await manager.save(Member, { name: 'Kim', passwordHash: 'hash' });
  await manager.save('Post', { author });
  const serialized = async (entity) =>
    instanceToPlain(keysOf(dataSource).toPublic(entity, await manager.find(entity)));
  const shown = { id: encode('Member', author.id), name: 'Kim', initial: 'K' };
  expect(await serialized(Member)).toEqual([shown]);
  expect((await serialized('Post'))[0].author).toEqual(shown);
});
