import { eq } from 'drizzle-orm';
import * as drizzle from 'keyflake/drizzle';
import * as kysely from 'keyflake/kysely';
import * as prisma from 'keyflake/prisma';
import * as typeorm from 'keyflake/typeorm';
import { EntitySchema } from 'typeorm';
import { describe, expect, onTestFinished, test } from 'vitest';
import { DIALECTS, openDrizzle } from '../drizzle/open.js';
import { openKysely } from '../kysely/open.js';
import { migratedDatabase, openClient } from '../prisma/support.js';
import { describeOn, freshDatabase, SQL, sql } from '../support/databases.js';
import { times, typed } from '../support/helpers.js';
import { sqlScript } from '../support/statement.js';
import { openDataSource } from '../typeorm/support.js';
import { BILLS, OPENERS } from './bills.js';

const GAPLESS = { scope: 'tenant', gapless: true };
const forTenant = (tenant) => ({ field: 'number', scope: { tenant } });
const secret = crypto.getRandomValues(new Uint8Array(32));

describeOn(SQL, 'a number taken ahead of its row', (kind) => {
  describe.each(Object.keys(OPENERS))('%s', (orm) => {
    async function open(ticket) {
      const url = await freshDatabase(kind);
      await sqlScript(url, `${BILLS.join(';')}; INSERT INTO bill VALUES ('old', 'a', 41, NULL)`);
      const bills = await OPENERS[orm](kind, url, ticket);
      onTestFinished(bills.close);
      return bills;
    }

    test("shares the inserts' counter, and a rollback gives it back", async () => {
      const bills = await open(GAPLESS);
      const failing = bills.transaction(async (tx) =>
        Promise.reject(new Error(`${await tx.next(forTenant('a'))}`)),
      );
      await expect(failing).rejects.toThrow('42');
      const numbers = await bills.transaction(async (tx) => {
        const first = await tx.next(forTenant('a'));
        await tx.insert([{ tenant: 'a' }]);
        return [first, await tx.next({ ...forTenant('a'), count: 2 }), await tx.next(forTenant('b'))];
      });
      expect(numbers).toEqual([42, [44, 45], 1]);
      if (kind === 'sqlite') return;
      const together = await Promise.all(times(8, () => bills.transaction((tx) => tx.next(forTenant('c')))));
      expect(together.sort()).toEqual(times(8, (at) => at + 1));
    });

    test('needs its transaction if gapless, and its whole scope', async () => {
      const bills = await open(GAPLESS);
      await expect(bills.next(forTenant('a'))).rejects.toEqual(typed('UNSUPPORTED', /no transaction/));
      for (const [scope, error] of [
        [undefined, typed('UNSUPPORTED', /scope: \{ tenant \}/)],
        [{}, typed('INVALID_OPTION', /tenant/)],
        [{ tenant: 'a', year: 2027 }, typed('INVALID_OPTION', /year/)],
      ])
        await expect(bills.transaction((tx) => tx.next({ field: 'number', scope }))).rejects.toEqual(error);
      expect(await (await open({ scope: 'tenant' })).next(forTenant('a'))).toBe(42);
    });
  });

  const DDL =
    'CREATE TABLE tenant (id BIGINT PRIMARY KEY); CREATE TABLE draft (id BIGINT PRIMARY KEY, tenant BIGINT, number INT, UNIQUE (tenant, number))';
  const NUMBER = { kind: 'ticket', as: 'number', ...GAPLESS };
  const stored = async (url) =>
    (await sql(url, 'SELECT number FROM draft ORDER BY id')).map(({ number }) => number && Number(number));

  test('Drizzle: a draft is stored with null, and numbered later under a scope that is a public id', async () => {
    const [url, { table, key }] = [await freshDatabase(kind), DIALECTS[kind]];
    await sqlScript(url, DDL);
    const ID = { kind: 'snowflake', as: 'public' };
    const tenant = table('tenant', { id: key(ID).primaryKey() });
    const draft = table('draft', {
      id: key(ID).primaryKey(),
      tenant: key.ref(ID).references(() => tenant.id),
      number: key(NUMBER, { type: 'int' }),
    });
    const { db, close } = await openDrizzle(
      kind === 'sqlite' ? 'libsql' : kind,
      url,
      { tenant, draft },
      { publicIds: { secret, prefixes: { tenant: '', draft: '' } } },
    );
    onTestFinished(close);
    const [id, owner] = [await drizzle.keysOf(db).next(draft), await drizzle.keysOf(db).next(tenant)];
    await db.insert(draft).values([
      { id, tenant: owner, number: null },
      { tenant: owner, number: null },
    ]);
    await db.transaction(async (tx) => {
      await tx
        .update(draft)
        .set({ number: await drizzle.keysOf(tx).next(draft, forTenant(owner)) })
        .where(eq(draft.id, id));
      await drizzle.keysOf(tx).next(draft, forTenant(owner));
      await tx.insert(draft).values({ tenant: owner });
    });
    expect(await stored(url)).toEqual([1, null, 3]);
  });

  test('TypeORM: the same, with a relation as the scope', async () => {
    const url = await freshDatabase(kind);
    const id = () => typeorm.keyColumn('snowflake', { as: 'public' });
    const entities = [
      new EntitySchema({ name: 'tenant', columns: { id: id() } }),
      new EntitySchema({
        name: 'draft',
        columns: {
          id: id(),
          number: typeorm.keyColumn(NUMBER, { primary: false, nullable: true, type: 'int' }),
        },
        relations: { tenant: { type: 'many-to-one', target: 'tenant' } },
        uniques: [{ columns: ['tenant', 'number'] }],
      }),
    ];
    const { manager } = await openDataSource(
      url,
      entities,
      {},
      { publicIds: { secret, prefixes: { tenant: '', draft: '' } } },
    );
    const tenant = await manager.save('tenant', {});
    const [draft] = await manager.save(
      'draft',
      times(2, () => ({ tenant, number: null })),
    );
    await manager.transaction(async (tx) => {
      await tx.save('draft', { ...draft, number: await typeorm.keysOf(tx).next('draft', forTenant(tenant)) });
      await typeorm.keysOf(tx).next('draft', forTenant(tenant.id));
      await tx.save('draft', { tenant });
    });
    expect(await stored(url)).toEqual([1, null, 3]);
  });

  test('Prisma stores a draft with null', async () => {
    const db = (await openClient(kind, await migratedDatabase(kind))).extend({
      Draft: 'snowflake',
      'Draft.number': NUMBER,
    });
    const { id, number } = await db.draft.create({ data: { tenant: 1n, number: null } });
    const issued = await db.$transaction(async (tx) =>
      tx.draft.update({
        where: { id },
        data: { number: await prisma.keysOf(tx).next('Draft', forTenant(1n)) },
      }),
    );
    expect([number, issued.number]).toEqual([null, 1]);
  });

  test('Kysely stores a draft with null', async () => {
    const url = await freshDatabase(kind);
    await sqlScript(url, DDL);
    const db = openKysely(kind, url, { tables: { draft: 'snowflake', 'draft.number': NUMBER } });
    onTestFinished(() => db.destroy());
    await db.insertInto('draft').values({ tenant: 1, number: null }).execute();
    const number = await db.transaction().execute((tx) => kysely.keysOf(tx).next('draft', forTenant(1)));
    expect([await stored(url), number]).toEqual([[null], 1]);
  });
});
