import { readFileSync } from 'node:fs';
import { PrismaMariaDb } from '@prisma/adapter-mariadb';
import { PrismaPg } from '@prisma/adapter-pg';
import { decodeUuid, uuidFromBytes } from 'keyflake';
import { bigIntReplacer, keyflake } from 'keyflake/prisma';
import pg from 'pg';
import { expect, onTestFinished, test } from 'vitest';
import { describeOn, freshDatabase, heldLeases, inStore, SQL, sql } from '../support/databases.js';
import { expectAscending, faultyLink, typed } from '../support/helpers.js';
import { migratedDatabase, openClient, prismaProject } from './support.js';

const MODELS = {
  $allModels: 'snowflake',
  Customer: 'uuidv7',
  'Customer.token': 'objectid',
  Tag: 'uuidv4',
  Invoice: 'ticket',
  Legacy: false,
};

describeOn(SQL, 'the Prisma extension', (kind) => {
  async function open() {
    const url = await migratedDatabase(kind);
    const client = await openClient(kind, url);
    return { url, ...client, db: client.extend(MODELS) };
  }
  const counts = (db) =>
    Promise.all([db.customer, db.order, db.line, db.tag, db.invoice].map((model) => model.count()));
  const tag = (name) => ({ where: { name }, create: { name } });

  test("keys nested creates at any depth, and leaves Json and the caller's data alone", async () => {
    const { db } = await open();
    const meta = { create: { sku: 'json' }, lines: { create: [{}] } };
    const data = {
      email: 'a',
      orders: {
        create: [
          {
            meta,
            invoice: { create: { data: meta } },
            lines: { create: { sku: 'x', tags: { create: { name: 't' }, connectOrCreate: [tag('u')] } } },
          },
          { lines: { createMany: { data: [{ sku: 'y' }, { sku: 'z', id: 5n }] } } },
        ],
      },
    };
    const untouched = structuredClone(data);
    const include = {
      orders: {
        orderBy: { id: 'asc' },
        include: { invoice: true, lines: { include: { tags: true }, orderBy: { id: 'asc' } } },
      },
    };
    const customer = await db.customer.create({ data, include });
    const [first, second] = customer.orders;
    expect(data).toEqual(untouched);
    expect([decodeUuid(customer.id).version, customer.token.length]).toEqual([7, 24]);
    expect([first.meta, first.invoice]).toEqual([meta, { id: 1, data: meta, orderId: first.id }]);
    expect(first.lines[0].tags.map(({ id }) => decodeUuid(uuidFromBytes(id)).version)).toEqual([4, 4]);
    expectAscending([...second.lines.slice(0, 1), first, second, second.lines[1]].map(({ id }) => id));
    expect(JSON.parse(JSON.stringify(first, bigIntReplacer)).id).toBe(`${first.id}`);
  });

  test('keys creates under updates and upserts', async () => {
    const { db } = await open();
    const order = await db.order.create({
      data: { lines: { create: { sku: 'x' } }, invoice: { create: {} } },
      include: { lines: true },
    });
    const where = { id: order.id };
    const line = { id: order.lines[0].id };
    const update = (data) => db.order.update({ where, data });
    await update({ customer: { upsert: { create: { email: 'a' }, update: {} } } });
    const throughInvoice = (nested) =>
      db.invoice.update({ where: { id: 1 }, data: { order: { update: nested } } });
    await throughInvoice({ lines: { create: { sku: 'bare' } } });
    await throughInvoice({ data: { lines: { createMany: { data: { sku: 'wrapped' } } } } });
    await update({ lines: { update: [{ where: line, data: { tags: { create: { name: 'a' } } } }] } });
    await update({
      lines: {
        upsert: [{ where: line, create: { sku: '' }, update: { tags: { connectOrCreate: tag('b') } } }],
      },
    });
    await update({
      lines: {
        upsert: { where: { id: 1n }, create: { sku: 'y', tags: { create: { name: 'c' } } }, update: {} },
      },
    });
    await db.order.upsert({ where, create: {}, update: { lines: { create: { sku: 'z' } } } });
    await db.line.create({
      data: { sku: 'w', order: { connectOrCreate: { where: { id: 1n }, create: {} } } },
    });
    expect(await counts(db)).toEqual([1, 2, 6, 3, 1]);

    const data = { order: { create: {} }, other: 1 };
    await update({ invoice: { update: { data } } });
    expect((await db.invoice.findFirst()).data).toEqual(data);
  });

  if (kind !== 'mysql') {
    test('keys createManyAndReturn', async () => {
      const { db } = await open();
      expectAscending((await db.order.createManyAndReturn({ data: Array(3).fill({}) })).map(({ id }) => id));
    });
  }

  test('keeps batch transactions atomic, between other extensions', async () => {
    const { base, extend } = await open();
    const adding = (sku) => ({
      query: {
        order: {
          create: ({ args, query }) =>
            query({ ...args, data: { ...args.data, note: `${args.data.note ?? ''}${sku}` } }),
        },
      },
    });
    const db = extend(MODELS, {}, base.$extends(adding('before'))).$extends(adding('after'));
    const customer = () => db.customer.create({ data: { email: 'a' } });
    const order = () => db.order.create({ data: { invoice: { create: {} } } });
    await expect(db.$transaction([order(), customer(), customer()])).rejects.toMatchObject({ code: 'P2002' });
    expect(await counts(db)).toEqual([0, 0, 0, 0, 0]);
    expect((await db.$transaction([order(), customer()]))[0].note).toBe('beforeafter');
    expect((await db.$transaction((client) => client.order.create({ data: {} }))).id).toBeGreaterThan(
      2n ** 53n,
    );
  });

  test('a ticket in an Int stops at its maximum, and a client without the extension stores nothing', async () => {
    const { db, base } = await open();
    await db.invoice.create({ data: { id: 2 ** 31 - 2 } });
    expect((await db.invoice.create({ data: {} })).id).toBe(2 ** 31 - 1);
    await expect(db.invoice.create({ data: {} })).rejects.toEqual(typed('COUNTER_EXHAUSTED'));
    await expect(base.order.create({ data: {} })).rejects.toThrow(/null|default value/i);
  });

  test('with the config in the docs, migrate dev sees no drift and db push drops nothing', async () => {
    const url = await freshDatabase(kind);
    const [, config] = /```ts\n(\/\/ prisma\.config\.ts.*?)```/s.exec(
      readFileSync('docs/guide/prisma.md', 'utf8'),
    );
    const prisma = prismaProject(kind, url, config.replaceAll('prisma/schema', 'schema'));
    await prisma('migrate', 'dev', '--name', 'first');
    const db = (await openClient(kind, url)).extend(MODELS);
    await db.order.create({ data: { invoice: { create: {} } } });
    expect(await prisma('migrate', 'dev', '--name', 'second')).toMatch(/Already in sync/);
    expect(await prisma('db', 'push')).toMatch(/already in sync/);
    expect(await heldLeases(url)).toHaveLength(1);
    expect(
      await sql(
        kind === 'sqlite' ? `${url}.keyflake` : inStore(url),
        'SELECT last_ticket FROM keyflake_counters',
      ),
    ).toHaveLength(1);
  });
});

test.each([
  [{ Ordre: 'snowflake' }, typed('INVALID_OPTION', /"Ordre".*Order, Customer/)],
  [{ 'Order.ID2': 'snowflake' }, typed('INVALID_OPTION', /field of Order/)],
  [{ Order: 'snowflak' }, typed('INVALID_OPTION', /snowflake, uuidv7/)],
  [{ Invoice: 'snowflake' }, typed('KEY_TYPE_MISMATCH', /Invoice\.id is of type Int/)],
  [{ Order: 'uuidv7' }, typed('KEY_TYPE_MISMATCH', /String or Bytes/)],
  [{ Stock: 'uuidv7' }, typed('KEY_TYPE_MISMATCH', /no single @id/)],
  [{ Legacy: 'ticket' }, typed('KEY_TYPE_MISMATCH', /dbgenerated/)],
  [{ 'Legacy.code': 'uuidv7' }, typed('KEY_TYPE_MISMATCH', /VarChar/)],
  [{ 'Line.orderId': 'snowflake' }, typed('KEY_TYPE_MISMATCH', /foreign key/)],
  [{ Order: 'snowflake' }, typed('NOT_SET_UP', /adapter/)],
])('registration refuses %j', async (models, error) => {
  const { base } = await openClient('mysql', 'mysql://127.0.0.1/never-connected');
  expect(() => base.$extends(keyflake({ models }))).toThrow(error);
});

describeOn(['mysql', 'postgres'], 'a server that hangs', (kind) => {
  test('ends in a timeout, leaves no connection stuck, and is used again when it answers', async () => {
    const link = await faultyLink(await migratedDatabase(kind));
    const { extend } = await openClient(kind, link.url);
    const db = extend({ Order: { kind: 'ticket', strict: true } }, { lease: { timeoutMs: 2000 } });
    const first = await db.order.create({ data: {} });
    link.hung = true;
    await expect(db.order.create({ data: {} })).rejects.toEqual(typed('STORE_TIMEOUT'));
    await expect.poll(() => link.stuck.size).toBe(0);
    link.hung = false;
    expectAscending([first.id, (await db.order.create({ data: {} })).id]);
  });
});

describeOn(['postgres'], "an adapter round the user's pool", (kind) => {
  test('is not drained by a transaction', async () => {
    const url = await migratedDatabase(kind);
    const pool = new pg.Pool({ connectionString: url, max: 1 }).on('error', () => {});
    onTestFinished(() => pool.end());
    const db = (await openClient(kind, url, new PrismaPg(pool))).extend(MODELS);
    const order = await db.$transaction(
      (client) => client.order.create({ data: { invoice: { create: {} } } }),
      { timeout: 20_000 },
    );
    expect(order.id).toBeGreaterThan(2n ** 53n);
  });
});

describeOn(['mysql'], "an adapter round the user's pool", (kind) => {
  test('is refused, with what to pass', async () => {
    const url = await migratedDatabase(kind);
    const owner = await new PrismaMariaDb(url).connect();
    onTestFinished(() => owner.dispose());
    const db = (await openClient(kind, url, new PrismaMariaDb(owner.underlyingDriver()))).extend(MODELS);
    await expect(db.order.create({ data: {} })).rejects.toEqual(
      typed('UNSUPPORTED', /new PrismaMariaDb\(url\)/),
    );
    expect(await db.order.count()).toBe(0);
  });
});
