// `as: "public"`. The twin tests hold its queries to those of plain keys; these show the rest.
import { asc, eq, gt, max, sql as raw } from 'drizzle-orm';
import { createPublicIds } from 'keyflake';
import * as drizzle from 'keyflake/drizzle';
import { keyflake as plugin } from 'keyflake/mongoose';
import { useTestKeys } from 'keyflake/testing';
import { keyColumn, keysOf } from 'keyflake/typeorm';
import { Schema } from 'mongoose';
import { EntitySchema, MoreThan } from 'typeorm';
import { expect, onTestFinished, test } from 'vitest';
import { DIALECTS, openDrizzle } from '../drizzle/open.js';
import { openKysely } from '../kysely/open.js';
import { describeOn, freshDatabase, SQL, sql } from '../support/databases.js';
import { times, typed } from '../support/helpers.js';
import { sqlScript } from '../support/statement.js';
import { openDataSource } from '../typeorm/support.js';

const [secret, newer] = [1, 2].map(() => crypto.getRandomValues(new Uint8Array(32)));
const publicIds = { secret, prefixes: { invoice: 'inv' } };
const named = (publicName) => ({ as: 'public', publicName });
const idsOf = (entity, kind = 'snowflake', own = secret) =>
  createPublicIds({ entity, kind, secret: own, prefix: publicIds.prefixes[entity] });
const invalid = typed('INVALID_PUBLIC_ID');
const failureOf = (run) =>
  Promise.resolve()
    .then(run)
    .then(
      () => 'no error',
      (error) => (error.name === 'KeyflakeError' ? error : error.cause),
    );
/** The raw key, a forgery, and another entity's id for the same key. */
const strangers = (key) => [`${key}`, key, 'inv_AAAAAAAAAAAAAAAAAAAAAA', idsOf('other').encode(key)];

describeOn(SQL, 'public columns', (kind) => {
  async function openInvoices(options = { publicIds }, given = {}) {
    const Customer = new EntitySchema({
      name: 'customer',
      columns: { id: keyColumn('uuidv7', { ...named('customer'), binary: true }) },
      relations: {
        invoices: { type: 'one-to-many', target: 'invoice', inverseSide: 'customer', cascade: true },
      },
    });
    const Tag = new EntitySchema({ name: 'tag', columns: { id: keyColumn('ticket', named('tag')) } });
    const Invoice = new EntitySchema({
      name: 'invoice',
      columns: {
        id: keyColumn('snowflake', { as: 'public' }),
        note: { type: 'varchar', nullable: true, unique: true },
      },
      relations: {
        customer: { type: 'many-to-one', target: 'customer', inverseSide: 'invoices' },
        tags: { type: 'many-to-many', target: 'tag', joinTable: true, cascade: true },
      },
      relationIds: { customerId: { relationName: 'customer' }, tagIds: { relationName: 'tags' } },
    });
    const url = given.url ?? (await freshDatabase(kind));
    const source = await openDataSource(url, [Customer, Tag, Invoice], {}, options);
    return { url, source, manager: source.manager };
  }

  test('TypeORM: every path has the public id, and the table has the key', async () => {
    const { url, source, manager } = await openInvoices();
    const customer = await manager.save('customer', { invoices: [{ tags: [{}] }, { tags: [] }] });
    const stored = (await sql(url, 'SELECT id FROM invoice ORDER BY id')).map(({ id }) =>
      idsOf('invoice').encode(id),
    );
    const [first, second] = stored;
    const tag = idsOf('tag').encode(1);
    expect(customer).toMatchObject({ invoices: [{ id: first, tags: [{ id: tag }] }, { id: second }] });
    expect(idsOf('customer', 'uuid').decode(customer.id)).toMatch(/^.{14}7/);

    for (const relationLoadStrategy of ['join', 'query']) {
      const page = {
        relations: { tags: true, customer: true },
        order: { id: 'ASC' },
        take: 1,
        relationLoadStrategy,
      };
      expect(await manager.find('invoice', page)).toMatchObject([
        {
          id: first,
          customerId: customer.id,
          tagIds: [tag],
          tags: [{ id: tag }],
          customer: { id: customer.id },
        },
      ]);
    }
    const later = { id: MoreThan(first) };
    expect(await manager.findBy('invoice', later)).toMatchObject([{ id: second }]);
    expect(await manager.createQueryBuilder('invoice', 'i').where(later).getCount()).toBe(1);
    const tagsOf = (id) => source.createQueryBuilder().relation('invoice', 'tags').of(id);
    await tagsOf(second).add(tag);
    await tagsOf(first).remove(tag);
    expect([await tagsOf(first).loadMany(), await tagsOf(second).loadMany()]).toEqual([[], [{ id: tag }]]);
    await source.createQueryBuilder().relation('invoice', 'customer').of(first).set(null);
    expect(await manager.countBy('invoice', { customer: { id: customer.id } })).toBe(1);

    const id = await keysOf(source).next('invoice');
    const { identifiers, generatedMaps } = await manager.insert('invoice', { id, note: 'a' });
    expect([identifiers, generatedMaps]).toMatchObject([[{ id }], [{ id }]]);
    expect((await manager.upsert('invoice', { note: 'a' }, ['note'])).identifiers).toEqual([{ id }]);
    expect([keysOf(source).toPublic('invoice', id), keysOf(source).fromPublic('invoice', id)]).toEqual([
      id,
      id,
    ]);
    await manager.remove('customer', await manager.save('customer', {}));
    expect(await manager.count('customer')).toBe(1);
  });

  test("TypeORM: a raw, forged or other entity's id is refused everywhere", async () => {
    const { source, manager } = await openInvoices();
    const { id } = await manager.save('invoice', {});
    const query = () => manager.createQueryBuilder('invoice', 'i');
    const uses = [
      (bad) => manager.findOneBy('invoice', { id: bad }),
      (bad) => manager.save('invoice', { id: bad }),
      (bad) => manager.delete('invoice', bad === BigInt(idsOf('invoice').decode(id)) ? { id: bad } : bad),
      (bad) => query().where('i.id = :bad', { bad }).getMany(),
      (bad) =>
        query()
          .where('i.id IN (:...list)', { list: [id, bad] })
          .getCount(),
      (bad) => source.createQueryBuilder().relation('invoice', 'tags').of(bad).loadMany(),
    ];
    for (const use of uses)
      for (const bad of strangers(idsOf('invoice').decode(id)))
        expect(await failureOf(() => use(bad)), `${use}`).toEqual(invalid);
    expect(await query().where('i.id = :id', { id }).getMany()).toMatchObject([{ id }]);
    expect(await query().where('i.note = :id', { id }).getMany()).toEqual([]);
    await expect(query().where('i.id + 0 = :id', { id }).getMany()).rejects.toEqual(
      typed('UNSUPPORTED', /alias\.property/),
    );
  });

  test('TypeORM: the schema needs no secret, and an id under a previous one names the same row', async () => {
    const { url, manager: bare } = await openInvoices({});
    await expect(bare.save('invoice', {})).rejects.toEqual(typed('NOT_SET_UP', /publicIds/));
    const { id } = await (await openInvoices({ publicIds }, { url })).manager.save('invoice', {});
    const { manager } = await openInvoices(
      { publicIds: { ...publicIds, secret: newer, previousSecrets: [secret] } },
      { url },
    );
    await manager.save('invoice', { id, note: 'same' });
    expect(await manager.find('invoice')).toMatchObject([
      { id: idsOf('invoice', 'snowflake', newer).encode(idsOf('invoice').decode(id)), note: 'same' },
    ]);
  });

  function drizzleSchema() {
    const { table, key } = DIALECTS[kind];
    const [INVOICE, LINE] = [
      { kind: 'snowflake', as: 'public' },
      { kind: 'ulid', ...named('line') },
    ];
    const invoice = table('invoice', { id: key(INVOICE).primaryKey() });
    const line = table('line', {
      id: key(LINE).primaryKey(),
      invoice: key.ref(INVOICE, { to: () => invoice.id }),
    });
    return { invoice, line };
  }
  async function open(schema, options = { publicIds }, url = undefined) {
    const own = url ?? (await freshDatabase(kind));
    if (!url)
      await sqlScript(
        own,
        'CREATE TABLE invoice (id BIGINT PRIMARY KEY); CREATE TABLE line (id VARCHAR(26) PRIMARY KEY, invoice BIGINT)',
      );
    const { db, close } = await openDrizzle(kind, own, schema, options);
    onTestFinished(close);
    return { db, url: own };
  }

  test.each(['with', 'without'])(
    'Drizzle %s a schema: reads, writes, cursors and placeholders',
    async (has) => {
      const { invoice, line } = drizzleSchema();
      const { db, url } = await open(has === 'with' ? { invoice, line } : {});
      await sql(url, 'INSERT INTO invoice VALUES (5)');
      const old = idsOf('invoice').encode(5);
      expect(await db.select().from(invoice).where(eq(invoice.id, old))).toEqual([{ id: old }]);
      const id = await drizzle.keysOf(db).next(invoice);
      await db.insert(invoice).values([{ id }, {}]);
      await db.insert(line).values({ invoice: id });
      const page = db
        .select()
        .from(invoice)
        .where(gt(invoice.id, raw.placeholder('after')))
        .orderBy(asc(invoice.id))
        .limit(1);
      expect(await page.prepare().execute({ after: old })).toEqual([{ id }]);
      expect(
        await db
          .select({ last: max(line.invoice) })
          .from(line)
          .having(eq(max(line.invoice), id)),
      ).toEqual([{ last: id }]);
      const [{ id: lineId }] = await db.select().from(line);
      expect([lineId, await db.$count(line, eq(line.id, lineId))]).toEqual([
        expect.stringMatching(/^[\w-]{32}$/),
        1,
      ]);

      const uses = [
        (bad) => db.select().from(invoice).where(eq(invoice.id, bad)),
        (bad) => db.select().from(invoice).where(raw`${invoice.id} = ${bad}`),
        (bad) => db.insert(line).values({ invoice: bad }),
        (bad) =>
          db
            .insert(invoice)
            .values({ id: raw.placeholder('id') })
            .prepare()
            .execute({ id: bad }),
      ];
      for (const use of uses)
        for (const bad of strangers(5n)) expect(await failureOf(() => use(bad)), `${use}`).toEqual(invalid);
      await sql(url, "UPDATE line SET id = '01arz3ndektsv4rrffq69g5fav'");
      expect(await failureOf(() => db.select().from(line))).toEqual(
        typed('KEY_TYPE_MISMATCH', /another letter case/),
      );
    },
  );

  test('long results, which are encrypted in one call, have the id of each row', async () => {
    const keys = times(50, (at) => 924803631318831000n + BigInt(at));
    const wanted = idsOf('invoice').encodeAll(keys);
    const fill = (url) => sql(url, `INSERT INTO invoice (id) VALUES ${keys.map((key) => `(${key})`)}`);
    const { invoice, line } = drizzleSchema();
    const [{ db, url }, typeorm] = [await open({ invoice, line }), await openInvoices()];
    await Promise.all([fill(url), fill(typeorm.url)]);
    const twice = await db.select({ id: invoice.id, again: invoice.id }).from(invoice).orderBy(invoice.id);
    expect(twice).toEqual(wanted.map((id) => ({ id, again: id })));
    expect((await typeorm.manager.find('invoice', { order: { id: 'ASC' } })).map(({ id }) => id)).toEqual(
      wanted,
    );
  });

  test('Drizzle: test keys are public too, and a table follows a rotation but not a second secret', async () => {
    const schema = drizzleSchema();
    const { db, url } = await open(schema);
    const testKeys = useTestKeys();
    const id = await drizzle
      .keysOf(db)
      .next(schema.invoice)
      .finally(() => testKeys.restore());
    await db.insert(schema.invoice).values({ id });
    await expect(open(schema, { publicIds: { ...publicIds, secret: newer } }, url)).rejects.toEqual(
      typed('INVALID_OPTION', /another secret/),
    );
    const rotated = await open(
      schema,
      { publicIds: { ...publicIds, secret: newer, previousSecrets: [secret] } },
      url,
    );
    expect(await rotated.db.select().from(schema.invoice).where(eq(schema.invoice.id, id))).toEqual([
      { id: idsOf('invoice', 'snowflake', newer).encode(idsOf('invoice').decode(id)) },
    ]);
  });
});

test('Drizzle refuses a foreign key that would show a public key raw, or whose key is unknown', async () => {
  const { table, key } = DIALECTS.sqlite;
  const a = table('a', { id: key({ kind: 'snowflake', ...named('a') }).primaryKey() });
  const open = (column) =>
    openDrizzle('sqlite', 'sqlite::memory:', { a, b: table('b', { column }) }, { publicIds: { secret } });
  await expect(open(key.ref('snowflake').references(() => a.id))).rejects.toEqual(
    typed('KEY_TYPE_MISMATCH', /raw/),
  );
  await expect(open(key.ref({ kind: 'snowflake', as: 'public' }))).rejects.toEqual(
    typed('NOT_SET_UP', /to: /),
  );
});

test('a library whose columns cannot do it is refused, with the cure', () => {
  const id = { kind: 'uuidv7', as: 'public' };
  const refused = typed('UNSUPPORTED', /toPublic/);
  expect(() => openKysely('sqlite', 'sqlite::memory:', { tables: { a: id } })).toThrow(refused);
  expect(() => new Schema({}).plugin(plugin, { id })).toThrow(refused);
});
