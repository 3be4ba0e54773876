import { BILL_ID, BILLS, bound } from '../gapless/bills.js';
import { adapterSuite, asText, idsOf, itemTable } from '../support/adapter-suite.js';
import { freshDatabase, sql } from '../support/databases.js';
import { openKysely, upsert } from './open.js';

/** `load` gives the adapter's module. */
export function kyselySuite(kind, load) {
  async function connect(url, options) {
    const { withKeys, keysOf } = await load();
    const db = openKysely(kind, url, options, {}, withKeys);
    return { db, keys: keysOf(db), close: () => db.destroy() };
  }
  adapterSuite({
    parallelTransactions: kind !== 'sqlite',
    emptyDatabase: () => freshDatabase(kind),
    async openBills(url, ticket, options) {
      await sql(url, BILLS[0]);
      const tables = { bill: BILL_ID, 'bill.number': { kind: 'ticket', as: 'number', ...ticket } };
      const { db, keys, close } = await connect(url, { tables, ...options });
      const writer = (tx) => ({
        insert: (rows) => tx.insertInto('bill').values(rows).execute(),
        upsert: (row) => upsert(kind, tx.insertInto('bill').values(row), 'note', row).execute(),
      });
      return {
        ...writer(db),
        stored: () => db.selectFrom('bill').selectAll().execute(),
        transaction: (body) => db.transaction().execute((tx) => body(writer(tx))),
        keys: bound(keys, 'bill'),
        close,
      };
    },
    async open(url, choice, options) {
      const item = await itemTable(url, choice);
      const { db, keys, close } = await connect(url, { tables: { [item]: choice }, ...options });
      const insertWith = (tx) => async (rows) => {
        await tx.insertInto(item).values(rows).execute();
        return idsOf(await tx.selectFrom(item).selectAll().execute(), rows);
      };
      return {
        insert: insertWith(db),
        upsert: (email, name) =>
          upsert(kind, db.insertInto(item).values({ email, name }), 'email', { name }).execute(),
        stored: async () => asText(await db.selectFrom(item).selectAll().orderBy('email').execute()),
        transaction: (body) => db.transaction().execute((tx) => body(insertWith(tx))),
        keys: { ...keys, next: (options) => keys.next(item, options) },
        client: db,
        close,
      };
    },
  });
}
