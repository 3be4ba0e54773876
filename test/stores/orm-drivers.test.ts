import { PGlite } from '@electric-sql/pglite';
import { PrismaLibSql } from '@prisma/adapter-libsql';
import { keyColumn, withKeys } from 'keyflake/typeorm';
import { PrismaPGlite } from 'pglite-prisma-adapter';
import { DataSource, EntitySchema } from 'typeorm';
import { expect, onTestFinished, test } from 'vitest';
import { openClient } from '../prisma/support.js';
import { freshDatabase } from '../support/databases.js';
import { times, typed } from '../support/helpers.js';

const ADAPTERS = {
  async libsql() {
    const url = (await freshDatabase('sqlite')).replace('sqlite:', 'file:');
    return ['sqlite', new PrismaLibSql({ url, intMode: 'bigint' })];
  },
  async PGlite() {
    const database = new PGlite();
    onTestFinished(() => database.close());
    return ['postgres', new PrismaPGlite(database)];
  },
};

test.each(Object.keys(ADAPTERS))(
  'Prisma on %s finds a store, also from inside a transaction',
  async (name) => {
    const [kind, adapter] = await ADAPTERS[name]();
    const { base, extend } = await openClient(kind, undefined, adapter);
    await base.$executeRawUnsafe('CREATE TABLE "IntegerItem" (id BIGINT PRIMARY KEY, email TEXT, name TEXT)');
    const ids = [];
    for (const choice of [{ kind: 'ticket', strict: true }, 'snowflake']) {
      const db = extend({ IntegerItem: choice });
      ids.push((await db.$transaction((tx) => tx.integerItem.create({ data: { email: '' } }))).id);
    }
    expect(ids.join()).toMatch(/^1,\d{18,19}$/);
  },
);

test('TypeORM on sql.js has text keys, and refuses integer ones by name', async () => {
  const open = (choice) => {
    const Item = new EntitySchema({
      name: 'Item',
      columns: { id: keyColumn(choice) },
      relations: { parent: { type: 'many-to-one', target: 'Item' } },
    });
    return new DataSource(withKeys({ type: 'sqljs', entities: [Item], synchronize: true })).initialize();
  };
  const source = await open('uuidv7');
  onTestFinished(() => source.destroy());
  const parent = await source.manager.save('Item', {});
  const children = await source.manager.save(
    'Item',
    times(2, () => ({ parent })),
  );
  expect(await source.manager.find('Item', { where: { parent }, relations: { parent: true } })).toEqual(
    children,
  );
  await expect(open('snowflake')).rejects.toEqual(typed('UNSUPPORTED', /only text keys/));
});
