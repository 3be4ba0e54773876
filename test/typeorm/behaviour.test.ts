import { keyColumn, keysOf } from 'keyflake/typeorm';
import { EntitySchema } from 'typeorm';
import { adapterSuite, asText, billsOf } from '../support/adapter-suite.js';
import { describeOn, freshDatabase, SQL } from '../support/databases.js';
import { openDataSource } from './support.js';

describeOn(SQL, 'TypeORM with an EntitySchema', (kind) => {
  adapterSuite({
    parallelTransactions: kind !== 'sqlite',
    emptyDatabase: () => freshDatabase(kind),
    openBills: billsOf('typeorm', kind),
    async open(url, choice, options) {
      const Item = new EntitySchema({
        name: 'Item',
        columns: {
          id: keyColumn(choice),
          email: { type: 'varchar', unique: true },
          name: { type: 'varchar', nullable: true },
        },
      });
      const dataSource = await openDataSource(url, [Item], { poolSize: 2 }, options);
      const insertWith = (manager) => async (rows) =>
        (await manager.insert(Item, rows)).identifiers.map(({ id }) => `${id}`);
      return {
        insert: insertWith(dataSource.manager),
        upsert: (email, name) => dataSource.manager.upsert(Item, { email, name }, ['email']),
        stored: async () => asText(await dataSource.manager.find(Item, { order: { email: 'ASC' } })),
        transaction: (body) => dataSource.transaction((manager) => body(insertWith(manager))),
        keys: { ...keysOf(dataSource), next: (options) => keysOf(dataSource).next(Item, options) },
        client: dataSource,
        close: () => dataSource.destroy(),
      };
    },
  });
});
