// Public keys by the generator's comments. The twin tests hold their queries to those of a plain client.
import { keyflake, keysOf } from 'keyflake/prisma';
import { expect, test } from 'vitest';
import { failureOf, idsOf, printed, secret } from '../public-id/support.js';
import { describeOn, SQL, sql } from '../support/databases.js';
import { typed } from '../support/helpers.js';
import { openPublic } from './support.js';

const [buyer, order] = [idsOf('Buyer').encode, idsOf('Order').encode];
const NUMBER = { kind: 'ticket', scope: 'buyerId', gapless: true };
const MODELS = { Order: 'snowflake', Line: 'ticket', 'Bill.number': NUMBER };

describeOn(SQL, 'public keys in Prisma', (kind) => {
  async function open(models = MODELS) {
    const { base, adapter, publicColumns, url } = await openPublic(kind);
    const db = base.$extends(keyflake({ adapter, publicColumns, models, publicIds: { secret } }));
    return { db, url, quoted: (name) => (kind === 'mysql' ? `\`${name}\`` : `"${name}"`) };
  }

  test('keys of the database, of Prisma and of keyflake are public through a nested write', async () => {
    const { db, url, quoted } = await open();
    const made = await db.buyer.create({
      data: {
        email: 'a',
        sessions: { create: {} },
        orders: { create: { data: { id: 5 }, lines: { create: { sku: 'x' } } } },
      },
      include: { sessions: true, orders: { include: { lines: true } }, _count: true },
    });
    const [[{ id: stored }], [{ id: uuid }]] = await Promise.all(
      ['Order', 'Session'].map((table) => sql(url, `SELECT id FROM ${quoted(table)}`)),
    );
    const session = idsOf('Session', { kind: 'uuid' }).encode(uuid);
    expect(made).toMatchObject({
      id: buyer(1),
      age: 30,
      sessions: [{ id: session, buyerId: buyer(1) }],
      orders: [
        {
          id: order(stored),
          data: { id: 5 },
          lines: [{ id: idsOf('Line').encode(1), orderId: order(stored) }],
        },
      ],
      _count: { orders: 1 },
    });
    expect(
      await db.session
        .findUnique({ where: { id: session } })
        .buyer()
        .orders(),
    ).toMatchObject([{ id: order(stored) }]);
    expect(
      await db.buyer.update({ where: { id: made.id }, data: { invitedBy: { set: made.id } } }),
    ).toMatchObject({ invitedBy: buyer(1) });
    expect(
      await db.buyer.aggregate({ _max: { id: true }, _count: { id: true }, _sum: { age: true } }),
    ).toEqual({
      _max: { id: buyer(1) },
      _count: { id: 1 },
      _sum: { age: 30 },
    });
    expect(await keysOf(db).next('Order')).toMatch(/^[\w-]{22}$/);
    if (kind !== 'postgres') return;
    await db.buyer.updateMany({ data: { seen: { push: order(stored) } } });
    expect(await db.buyer.findMany({ where: { seen: { has: order(stored) } } })).toMatchObject([
      { seen: [order(stored)] },
    ]);
  });

  test('a Json field named data is told from the wrapper of a nested update', async () => {
    const { db } = await open();
    await db.buyer.create({ data: { email: 'a' } });
    const { id } = await db.line.create({ data: { sku: 'x', order: { create: {} } } });
    const update = (data) => db.line.update({ where: { id }, data: { order: { update: { data } } } }).order();
    expect(await update({ buyerId: buyer(1) })).toMatchObject({ buyerId: buyer(1), data: null });
    expect(await update({ note: 'x' })).toMatchObject({ data: { note: 'x' } });
  });

  test("a raw id or another entity's is refused, and fails only its own call of a batch", async () => {
    const { db } = await open();
    await db.buyer.create({ data: { email: 'a' } });
    for (const id of [1, 1n, '1', order(1)]) {
      for (const where of [
        { id },
        { invitedBy: { in: [id] } },
        { sessions: { some: { buyerId: { not: id } } } },
      ])
        expect(await failureOf(() => db.buyer.findMany({ where }))).toEqual(typed('INVALID_PUBLIC_ID'));
    }
    const outcomes = await Promise.allSettled(
      [buyer(1), '1', buyer(1)].map((id) => db.buyer.findUnique({ where: { id } })),
    );
    expect(outcomes.map(({ value, reason }) => value?.id ?? reason.code)).toEqual([
      buyer(1),
      'INVALID_PUBLIC_ID',
      buyer(1),
    ]);
    const telling = [
      () => db.buyer.aggregate({ _sum: { id: true } }),
      () => db.buyer.updateMany({ data: { invitedBy: { increment: 1 } } }),
      () => db.session.findMany({ where: { id: { startsWith: '0' } } }),
    ];
    for (const use of telling) expect(await failureOf(use)).toEqual(typed('UNSUPPORTED', /no meaning/));
  });

  test('other extensions, transactions and errors have only public ids', async () => {
    const { db } = await open();
    const id = buyer(770001);
    const seen = [];
    const extended = db.$extends({
      result: { buyer: { link: { needs: { id: true }, compute: (row) => `/${row.id}` } } },
      query: { buyer: { create: async ({ args, query }) => seen.push(args.data.id) && query(args) } },
    });
    const [made] = await extended.$transaction([extended.buyer.create({ data: { id, email: 'a' } })]);
    expect([made.link, seen]).toEqual([`/${id}`, [id]]);
    await db.$transaction((tx) => tx.session.create({ data: { buyerId: id } }));
    const failing = [
      () => db.buyer.create({ data: { id, email: 'b' } }),
      () => db.session.create({ data: { buyerId: buyer(770002) } }),
      () => db.buyer.deleteMany(),
      () => db.$transaction([db.buyer.create({ data: { id, email: 'b' } })]),
    ];
    for (const use of failing) {
      const error = await failureOf(use);
      expect(error.code).toMatch(/^P200[23]/);
      expect(printed({ ...error, message: error.message.split('\n').at(-1) })).not.toMatch(/77000\d/);
    }
  });

  test('numbered rows are nested under their customer, however that is named', async () => {
    const { db } = await open();
    const bills = { create: [{}, {}] };
    const select = { bills: { select: { number: true }, orderBy: { number: 'asc' } } };
    const numbers = (write) =>
      db.$transaction(write).then((row) => [Object.keys(row), row.bills.map(({ number }) => number)]);
    expect(await numbers((tx) => tx.buyer.create({ data: { email: 'a', bills }, select }))).toEqual([
      ['bills'],
      [1, 2],
    ]);
    await db.bill.delete({ where: { buyerId_number: { buyerId: buyer(1), number: 2 } } });
    for (const [where, wanted] of [
      [{ id: buyer(1) }, [1, 3, 4]],
      [{ email: 'a' }, [1, 3, 4, 5, 6]],
    ])
      expect(await numbers((tx) => tx.buyer.update({ where, data: { bills }, select }))).toEqual([
        ['bills'],
        wanted,
      ]);
    expect(
      await numbers((tx) => tx.buyer.create({ data: { id: buyer(9), email: 'b', bills }, select })),
    ).toEqual([['bills'], [1, 2]]);
    expect(
      await failureOf(() =>
        db.$transaction((tx) => tx.buyer.update({ where: { email: 'none' }, data: { bills } })),
      ),
    ).toMatchObject({ code: 'P2025' });
    const inBatch = () => db.$transaction([db.bill.create({ data: { buyerId: buyer(1) } })]);
    expect(await failureOf(inBatch)).toEqual(typed('UNSUPPORTED', /a batch \$transaction/));
  });

  test('a model that is left out of models is named', async () => {
    const { db } = await open({ Line: 'snowflake' });
    expect(await failureOf(() => db.order.create({ data: {} }))).toEqual(
      typed('NOT_SET_UP', /Order: "snowflake"/),
    );
  });
});

test('a client that lacks the extension, or whose output is stale or missing, gives no raw key', async () => {
  const [{ base, publicColumns }, plain] = [await openPublic('sqlite'), await openPublic('sqlite', 'plain')];
  const publicIds = { secret };
  await expect(base.buyer.findMany()).rejects.toEqual(typed('NOT_SET_UP', /publicColumns/));
  const refusals = [
    [base, { models: {}, publicIds }, /publicColumns of the generated/],
    [base, { publicColumns }, /secret/],
    [base, { publicColumns: { ...publicColumns, stamp: 'old' }, publicIds }, /another schema/],
    [plain.base, { publicColumns, publicIds }, /without keyflake's generator/],
    [plain.base, { models: {} }, /without keyflake's generator/],
  ];
  for (const [client, options, cure] of refusals)
    expect(() => client.$extends(keyflake(options))).toThrow(typed('NOT_SET_UP', cure));
});

test('each entry point names the other for the other version', async () => {
  const { base } = await openPublic('sqlite');
  const prisma8 = await import('keyflake/prisma8');
  for (const use of [
    () => prisma8.withKeys(base),
    () => prisma8.keysOf(base),
    () => prisma8.keyflakeContract(),
  ])
    expect(use).toThrow(/from "keyflake\/prisma"/);
  expect(() => keysOf({ orm: {} })).toThrow(/keyflake\/prisma8/);
});
