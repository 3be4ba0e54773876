// Release 1.1.0 and today's code, in one process and on one store.
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { BILLS, OPENERS } from '../gapless/bills.js';
import { describeOn, freshDatabase, sql } from '../support/databases.js';
import { expectDistinct, times } from '../support/helpers.js';
import { builtRelease } from '../support/release.js';

const release = builtRelease('1.1.0');
const LOADERS = [
  (name) => import(join(release, `dist/esm/adapters/${name}/index.js`)),
  (name) => import(`../../adapters/${name}/index.ts`),
];

describeOn(['mysql', 'postgres'], 'two releases', (kind) => {
  test.each(Object.keys(OPENERS))('number one table together through %s', async (orm) => {
    for (const ticket of [{ scope: 'tenant', gapless: true }, { scope: 'tenant' }, {}]) {
      const url = await freshDatabase(kind);
      await sql(url, BILLS[0]);
      const clients = [];
      for (const load of LOADERS) clients.push(await OPENERS[orm](kind, url, ticket, {}, load));
      onTestFinished(() => Promise.all(clients.map((bills) => bills.close())));
      for (let turn = 0; turn < 6; turn++)
        await clients[turn % 2].transaction((tx) => tx.insert([{ tenant: 'a' }]));
      const numbers = (await clients[1].stored()).map(({ number }) => number).sort((a, b) => a - b);
      expectDistinct(numbers, 6);
      if (ticket.scope) expect(numbers).toEqual(times(6, (at) => at + 1));
    }
  });
});

describeOn(['mongodb'], 'two releases', (kind) => {
  test('key one collection together through Mongoose, each with a lease of its own', async () => {
    const [url, { default: mongoose }] = [await freshDatabase(kind), await import('mongoose')];
    const models = [];
    for (const load of LOADERS) {
      const { keyflake, keysOf } = await load('mongoose');
      const connection = mongoose.createConnection(url);
      onTestFinished(() => connection.close());
      const Item = connection.model(
        'Item',
        new mongoose.Schema({}).plugin(keyflake, { id: 'snowflake', fields: { number: 'ticket' } }),
      );
      await Item.create(times(20, () => ({})));
      models.push({ Item, workerId: keysOf(Item).status().workerId });
    }
    const stored = await models[1].Item.find();
    for (const name of ['id', 'number'])
      expectDistinct(
        stored.map((item) => item[name]),
        40,
      );
    expect(models[0].workerId).not.toBe(models[1].workerId);
  });
});
