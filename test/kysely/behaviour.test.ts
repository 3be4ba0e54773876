import { keysOf } from 'keyflake/kysely';
import { adapterSuite, asText, idsOf, itemTable } from '../support/adapter-suite.js';
import { describeOn, freshDatabase, SQL } from '../support/databases.js';
import { openKysely, upsert } from './open.js';

describeOn(SQL, 'Kysely', (kind) => {
  adapterSuite({
    parallelTransactions: kind !== 'sqlite',
    emptyDatabase: () => freshDatabase(kind),
    async open(url, choice, options) {
      const item = await itemTable(url, choice);
      const db = openKysely(kind, url, { tables: { [item]: choice }, ...options });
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
        keys: { ...keysOf(db), next: (options) => keysOf(db).next(item, options) },
        client: db,
        close: () => db.destroy(),
      };
    },
  });
});
