import { keysOf } from 'keyflake/prisma';
import { adapterSuite, asText, billsOf, isInteger } from '../support/adapter-suite.js';
import { describeOn, SQL } from '../support/databases.js';
import { migratedDatabase, openClient } from './support.js';

describeOn(SQL, 'Prisma', (kind) => {
  adapterSuite({
    parallelTransactions: kind !== 'sqlite',
    emptyDatabase: () => migratedDatabase(kind),
    openBills: billsOf('prisma', kind),
    async open(url, choice, options) {
      const model = isInteger(choice) ? 'integerItem' : 'textItem';
      const db = (await openClient(kind, url)).extend({ [model]: choice }, options);
      const insertWith = (client) => async (data) => {
        if (data.length === 1) return [`${(await client[model].create({ data: data[0] })).id}`];
        await client[model].createMany({ data });
        const found = await client[model].findMany({
          where: { email: { in: data.map((row) => row.email) } },
          orderBy: { email: 'asc' },
        });
        return found.map(({ id }) => `${id}`);
      };
      return {
        insert: insertWith(db),
        upsert: (email, name) =>
          db[model].upsert({ where: { email }, create: { email, name }, update: { name } }),
        stored: async () => asText(await db[model].findMany({ orderBy: { email: 'asc' } })),
        transaction: (body) =>
          db.$transaction((client) => body(insertWith(client)), { maxWait: 20_000, timeout: 20_000 }),
        keys: { ...keysOf(db), next: (options) => keysOf(db).next(model, options) },
        client: db,
        close: () => db.$disconnect(),
      };
    },
  });
});
