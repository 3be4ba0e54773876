// Each tenant's table has its own counter, and a table that tenants share has one store.
import { createTickets } from 'keyflake';
import { storeSchema } from 'keyflake/stores';
import { describe, expect, onTestFinished, test } from 'vitest';
import { BILLS, OPENERS } from '../gapless/bills.js';
import { openKysely } from '../kysely/open.js';
import { describeOn, freshDatabase, sql, storeAt } from '../support/databases.js';
import { typed } from '../support/helpers.js';
import { accountOn } from './accounts.js';
import { databaseWith, itemsTable, newItems, openItems, storedIds } from './items.js';

const TICKETS = {
  blocks: {},
  strict: { strict: true },
  scoped: { scope: 'tenant' },
  gapless: { scope: 'tenant', gapless: true },
};
const onPath = (url, path) => `${url}?options=-c search_path=${path}`;
const numbersIn = async (url, table) =>
  (await sql(url, `SELECT number FROM ${table} ORDER BY 1`)).map(({ number }) => number);

/** Schemas that each have a store in use, as 1.2.0 made them. */
async function withEarlierStores(url, ...schemas) {
  for (const schema of schemas) {
    await sql(url, storeSchema('postgres', { schema }).join(';'));
    await createTickets({ store: await storeAt(`${url}?schema=${schema}`), name: 'used' }).next();
  }
}

describeOn(['postgres'], 'tenants', (kind) => {
  // Prisma names the schema in every statement, so no search path reaches it.
  describe.each(['typeorm', 'drizzle', 'kysely'])('through %s', (orm) => {
    test.each(Object.keys(TICKETS))('by SET LOCAL search_path each count from 1: %s', async (mode) => {
      const tables = ['a', 'b'].map(
        (schema) => `CREATE SCHEMA ${schema}; ${BILLS[0].replace('bill', `${schema}.bill`)}`,
      );
      const url = await databaseWith(kind, tables.join(';'));
      const bills = await OPENERS[orm](kind, url, TICKETS[mode]);
      onTestFinished(bills.close);
      await bills.keys.ready();
      for (const schema of 'ababab') {
        await bills.transaction(async (tx) => {
          await tx.raw(`SET LOCAL search_path = ${schema}, public`);
          await tx.insert([{ tenant: 'same' }]);
        });
      }
      expect([await numbersIn(url, 'a.bill'), await numbersIn(url, 'b.bill')]).toEqual([
        [1, 2, 3],
        [1, 2, 3],
      ]);
    });
  });

  test('with a schema each share one store for the table that they share', async () => {
    const url = await databaseWith(kind, `CREATE SCHEMA a; CREATE SCHEMA b; ${itemsTable()}`);
    for (const schema of 'abab')
      await (await openItems('drizzle', kind, onPath(url, `${schema},public`), 'ticket')).insert(newItems());
    expect(await storedIds(url)).toEqual([1n, 17n, 33n, 49n]);
  });

  test('of an earlier release go on as they did, a new one too, and are refused a table that they share', async () => {
    const own = ['a', 'b', 'c'].map(
      (schema) => `CREATE SCHEMA ${schema}; ${itemsTable(undefined, `${schema}."IntegerItem"`)}`,
    );
    const url = await databaseWith(kind, `${own.join(';')}; ${itemsTable(undefined, 'shared')}`);
    await withEarlierStores(url, 'a', 'b');
    for (const schema of 'ac')
      await (await openItems('kysely', kind, onPath(url, schema), 'ticket')).insert(newItems());
    for (const schema of 'ac')
      expect(await sql(url, `SELECT name FROM ${schema}.keyflake_counters`)).toContainEqual({
        name: 'IntegerItem.id',
      });

    const insertShared = (options) => {
      const db = openKysely(kind, onPath(url, 'a,public'), { tables: { shared: 'snowflake' }, ...options });
      onTestFinished(() => db.destroy());
      return db.insertInto('shared').values(newItems()).execute();
    };
    await expect(insertShared()).rejects.toEqual(typed('TWO_STORES', /store: postgresStore/));
    await insertShared({ store: await storeAt(`${url}?schema=a`) });
  });

  test('under row security store no number twice', async () => {
    const url = await freshDatabase(kind);
    const [app, store] = [await accountOn(kind, url), await storeAt(url)];
    await sql(
      url,
      `${BILLS[0]}; CREATE UNIQUE INDEX ON bill (tenant, number); INSERT INTO bill VALUES ('old', 'a', 1, 'hidden');
       GRANT ALL ON bill TO ${app.name}; ALTER TABLE bill ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON bill USING (note IS NULL)`,
    );
    const bills = await OPENERS.kysely(kind, app.url, { scope: 'tenant', unique: true }, { store });
    onTestFinished(bills.close);
    await expect(bills.insert([{ tenant: 'a' }])).rejects.toThrow(/duplicate key/);
    await bills.insert([{ tenant: 'a' }, { tenant: 'b' }]);
    expect(await numbersIn(url, 'bill')).toEqual([1, 1, 2]);
  });
});

describeOn(['mysql'], 'tenants', (kind) => {
  test('with a database each are refused a table that they share', async () => {
    const [shared, a, b] = [
      await databaseWith(kind, itemsTable()),
      await freshDatabase(kind),
      await freshDatabase(kind),
    ];
    await createTickets({ store: await storeAt(b), name: 'used' }).next();
    const db = openKysely(kind, a, { tables: { IntegerItem: 'ticket' } }).withSchema(
      new URL(shared).pathname.slice(1),
    );
    onTestFinished(() => db.destroy());
    await expect(db.insertInto('IntegerItem').values(newItems()).execute()).rejects.toEqual(
      typed('TWO_STORES'),
    );
  });
});
