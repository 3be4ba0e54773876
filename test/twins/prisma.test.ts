import { test } from 'vitest';
import { ADAPTERS } from '../prisma/adapters.js';
import { migratedDatabase, openClient } from '../prisma/support.js';
import { describeOn, SQL } from '../support/databases.js';
import { DECOYS, expectTwinsToAgree, KEY_TYPES, loadAdapter, OFFSET, undone } from './twins.js';

/** One generated read or write. `keyOf` gives a small key as this twin's program would hold it. */
function prismaCase(db, keyOf, choices) {
  const [form, pick] = [choices.form.bind(choices), choices.pick.bind(choices)];
  const key = () => keyOf(1 + choices.below(7));
  const storedKey = () => keyOf(2 + choices.below(4));
  const matching = () =>
    form({
      key,
      comparison: () => ({ [pick('equals', 'not', 'gt', 'gte', 'lt', 'lte')]: key() }),
      list: () => ({ [pick('in', 'notIn')]: [key(), key()] }),
    });
  const where = (depth = 0) =>
    form({
      column: () => ({ [pick('id', 'orderId')]: matching() }),
      decoy: () => ({ sku: pick(...DECOYS) }),
      parent: () => ({ order: { id: matching() } }),
      siblings: () => ({ order: { lines: { [pick('some', 'every', 'none')]: { id: matching() } } } }),
      logic: depth === 0 && (() => ({ [pick('AND', 'OR', 'NOT')]: [where(1), where(1)] })),
    });
  const orderBy = { id: pick('asc', 'desc') };
  const reads = {
    findMany: () => db.line.findMany({ where: where(), orderBy }),
    cursor: () => db.line.findMany({ cursor: { id: key() }, take: pick(2, -2), skip: pick(0, 1), orderBy }),
    include: () =>
      db.order.findMany({
        where: { id: matching() },
        orderBy,
        include: { lines: { where: where(), orderBy } },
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
  const line = () => ({ id: keyOf(20), sku: pick(...DECOYS) });
  const writes = (tx) => ({
    create: () =>
      tx.order.create({ data: { id: keyOf(21), lines: { create: line(), connect: { id: storedKey() } } } }),
    createMany: () => tx.line.createMany({ data: [{ ...line(), orderId: storedKey() }] }),
    upsert: () =>
      tx.line.upsert({
        where: { id: key() },
        create: { ...line(), orderId: storedKey() },
        update: { orderId: storedKey() },
      }),
    updateMany: () => tx.line.updateMany({ where: where(), data: { orderId: { set: storedKey() } } }),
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

describeOn(SQL, 'Prisma', (kind) => {
  test('a query means the same with keys as bigint', async () => {
    async function open(offset, extend) {
      const url = await migratedDatabase(kind);
      const adapter = ADAPTERS[kind](url);
      const { base } = await openClient(kind, url, adapter);
      const keyOf = (small) => offset + BigInt(small);
      await base.order.createMany({ data: [1, 2, 3, 4, 5].map((id) => ({ id: keyOf(id) })) });
      await base.line.createMany({
        data: [1, 1, 2, 4, 4].map((order, at) => ({
          id: keyOf(at + 2),
          orderId: keyOf(order),
          sku: DECOYS[at % 4],
        })),
      });
      const db = extend(base, adapter);
      return (choices) => prismaCase(db, keyOf, choices);
    }
    const { keyflake } = await loadAdapter('prisma');
    const models = { Order: 'snowflake', Line: 'snowflake' };
    await expectTwinsToAgree({
      plain: await open(0n, (base) => base),
      keyed: await open(OFFSET, (base, adapter) => base.$extends(keyflake({ adapter, models }))),
      type: KEY_TYPES.bigint,
      share: 1 / 2,
    });
  }, 3_600_000);
});
