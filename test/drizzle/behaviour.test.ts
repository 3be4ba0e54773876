import { keysOf } from 'keyflake/drizzle';
import { adapterSuite, asText, billsOf, idsOf, itemTable } from '../support/adapter-suite.js';
import { describeOn, freshDatabase, SQL } from '../support/databases.js';
import { DIALECTS, openDrizzle } from './open.js';

describeOn(SQL, 'Drizzle', (kind) => {
  const { key, table, text, upsert } = DIALECTS[kind];
  adapterSuite({
    parallelTransactions: kind !== 'sqlite',
    emptyDatabase: () => freshDatabase(kind),
    openBills: billsOf('drizzle', kind),
    async open(url, choice, options) {
      const item = table(await itemTable(url, choice), {
        id: key(choice).primaryKey(),
        email: text(),
        name: text(),
      });
      const { db, close } = await openDrizzle(kind, url, { item }, options);
      const insertWith = (tx) => async (rows) => {
        await tx.insert(item).values(rows);
        return idsOf(await tx.select().from(item), rows);
      };
      // Drizzle's own transactions on better-sqlite3 take no async body.
      async function byHand(body) {
        db.$client.exec('BEGIN');
        await body(db).then(
          () => db.$client.exec('COMMIT'),
          (error) => Promise.reject(db.$client.exec('ROLLBACK') && error),
        );
      }
      const transaction = kind === 'sqlite' ? byHand : (body) => db.transaction(body);
      return {
        insert: insertWith(db),
        upsert: async (email, name) => upsert(db.insert(item).values({ email, name }), item.email, { name }),
        stored: async () => asText(await db.select().from(item).orderBy(item.email)),
        transaction: (body) => transaction((tx) => body(insertWith(tx))),
        keys: { ...keysOf(db), next: (options) => keysOf(db).next(item, options) },
        client: db,
        close: () => (kind === 'sqlite' ? keysOf(db).close().then(close) : close()),
      };
    },
  });
});
