import { keyflake } from 'keyflake/prisma';
import { test } from 'vitest';
import { migratedDatabase, openClient, openPublic } from '../prisma/support.js';
import { idsOf, secret } from '../public-id/support.js';
import { describeOn, SQL } from '../support/databases.js';
import { DECOYS, expectTwinsToAgree, KEY_TYPES, undone } from './twins.js';

/** One generated read or write. `keyOf` gives a small key as this twin's program would hold it. */
function prismaCase(db, keyOf, choices) {
  const [form, pick] = [choices.form.bind(choices), choices.pick.bind(choices)];
  const key = (entity = 'Line') => keyOf(1 + choices.below(7), entity);
  const storedKey = (entity) => keyOf(2 + choices.below(4), entity);
  const matching = (entity = 'Line') =>
    form({
      key: () => key(entity),
      comparison: () => ({ [pick('equals', 'not', 'gt', 'gte', 'lt', 'lte')]: key(entity) }),
      list: () => ({ [pick('in', 'notIn')]: [key(entity), key(entity)] }),
    });
  const where = (depth = 0) =>
    form({
      column: () => ({ id: matching() }),
      'foreign key': () => ({ orderId: matching('Order') }),
      decoy: () => ({ sku: pick(...DECOYS) }),
      parent: () => ({
        order: pick(
          (id) => ({ id }),
          (id) => ({ is: { id } }),
        )(matching('Order')),
      }),
      siblings: () => ({ order: { lines: { [pick('some', 'every', 'none')]: { id: matching() } } } }),
      logic: depth === 0 && (() => ({ [pick('AND', 'OR', 'NOT')]: [where(1), where(1)] })),
    });
  const orderBy = { id: pick('asc', 'desc') };
  const reads = {
    findMany: () => db.line.findMany({ where: where(), orderBy }),
    cursor: () => db.line.findMany({ cursor: { id: key() }, take: pick(2, -2), skip: pick(0, 1), orderBy }),
    include: async () => ({
      orders: await db.order.findMany({
        where: { id: matching('Order') },
        orderBy,
        include: { lines: { where: where(), orderBy } },
      }),
    }),
    fluent: () =>
      db.line
        .findUnique({ where: { id: key() } })
        .order()
        .lines({ where: where(), orderBy }),
    batched: () =>
      Promise.all(
        [key(), key()].map((id) => db.line.findUnique({ where: { id }, include: { order: true } })),
      ),
    'counted relation': async () => ({
      n: (
        await db.order.findMany({ orderBy, select: { _count: { select: { lines: { where: where() } } } } })
      ).map(({ _count }) => _count.lines),
    }),
    aggregate: () =>
      db.line.aggregate({ where: where(), _min: { id: true, sku: true }, _max: { orderId: true } }),
    groupBy: () =>
      db.line.groupBy({
        by: ['sku'],
        _max: { id: true },
        having: { id: { _max: { gt: key() } } },
        orderBy: { sku: 'asc' },
      }),
    count: async () => ({ n: await db.line.count({ where: where() }) }),
  };
  const line = () => ({ id: keyOf(20, 'Line'), sku: pick(...DECOYS) });
  const writes = (tx) => ({
    create: () =>
      tx.order.create({
        data: { id: keyOf(21, 'Order'), lines: { create: line(), connect: { id: storedKey('Line') } } },
      }),
    createMany: () => tx.line.createMany({ data: [{ ...line(), orderId: storedKey('Order') }] }),
    upsert: () =>
      tx.line.upsert({
        where: { id: key() },
        create: { ...line(), orderId: storedKey('Order') },
        update: { orderId: storedKey('Order') },
      }),
    'nested update': () =>
      tx.order.update({
        where: { id: storedKey('Order') },
        data: {
          lines: {
            updateMany: { where: { id: matching() }, data: { sku: 'new' } },
            deleteMany: { id: key() },
          },
        },
      }),
    updateMany: () => tx.line.updateMany({ where: where(), data: { orderId: { set: storedKey('Order') } } }),
    deleteMany: () => tx.line.deleteMany({ where: where() }),
  });
  if (choices.below(4) > 0) return form(reads);
  return undone(
    (body) => db.$transaction(body),
    async (tx) => {
      await form(writes(tx));
      return tx.line.findMany({ orderBy });
    },
  );
}

async function seeded(db, keyOf) {
  await db.order.createMany({ data: [1, 2, 3, 4, 5].map((id) => ({ id: keyOf(id, 'Order') })) });
  await db.line.createMany({
    data: [1, 1, 2, 4, 4].map((order, at) => ({
      id: keyOf(at + 2, 'Line'),
      orderId: keyOf(order, 'Order'),
      sku: DECOYS[at % 4],
    })),
  });
  return (choices) => prismaCase(db, keyOf, choices);
}

/** A result with each public id as the twins' shared name has it. An id of the wrong entity fails to decode. */
function underOneName(value, entity, ids, type) {
  if (Array.isArray(value)) return value.map((each) => underOneName(each, entity, ids, type));
  if (typeof value !== 'object' || value === null) return value;
  const fields = Object.entries(value).map(([name, each]) => {
    const owner = { id: entity, orderId: 'Order' }[name];
    if (owner && each !== null) return [name, type.keyOf(ids[owner].decode(each) - type.offset)];
    return [
      name,
      underOneName(each, { lines: 'Line', order: 'Order', orders: 'Order' }[name] ?? entity, ids, type),
    ];
  });
  return Object.fromEntries(fields);
}

describeOn(SQL, 'Prisma', (kind) => {
  const models = { Order: 'snowflake', Line: 'snowflake' };

  test('a query means the same with keys as bigint', async () => {
    const open = async () => openClient(kind, await migratedDatabase(kind));
    const db = (await open()).extend(models);
    await expectTwinsToAgree({
      plain: await seeded((await open()).base, (small) => BigInt(small)),
      keyed: await seeded(db, KEY_TYPES.bigint.keyOf),
      type: KEY_TYPES.bigint,
      share: 1 / 2,
    });
  }, 3_600_000);

  test.each(['public', 'small'])(
    'a query means the same with keys as %s',
    async (name) => {
      const type = KEY_TYPES[name];
      const ids = { Order: idsOf('Order'), Line: idsOf('Line') };
      const { base, adapter, publicColumns } = await openPublic(kind);
      const db = base.$extends(keyflake({ adapter, models, publicColumns, publicIds: { secret } }));
      const keyed = await seeded(db, (small, entity) => ids[entity].encode(type.offset + BigInt(small)));
      await expectTwinsToAgree({
        plain: await seeded((await openPublic(kind, 'plain')).base, (small) => BigInt(small)),
        keyed: async (choices) => underOneName(await keyed(choices), 'Line', ids, type),
        type,
        share: 1 / 4,
      });
    },
    3_600_000,
  );
});
