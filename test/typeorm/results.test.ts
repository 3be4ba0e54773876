import { keyColumn } from 'keyflake/typeorm';
import { EntitySchema, InsertQueryBuilder } from 'typeorm';
import { expect, test } from 'vitest';
import { describeOn, freshDatabase, SQL } from '../support/databases.js';
import { expectDistinct, typed } from '../support/helpers.js';
import { openDataSource } from './support.js';

const Item = new EntitySchema({
  name: 'Item',
  columns: { id: keyColumn('snowflake'), name: { type: 'varchar', unique: true, nullable: true } },
});

test('an object that is not to be updated gets no key, so it can be saved twice', async () => {
  const { manager } = await openDataSource('sqlite::memory:', [Item]);
  const item = {};
  const insert = manager.createQueryBuilder().insert().into(Item).values(item).updateEntity(false);
  for (let turn = 0; turn < 2; turn++) {
    await manager.save(Item, item, { reload: false });
    await insert.execute();
  }
  expect([item.id, await manager.count(Item)]).toEqual([undefined, 4]);
});

test('a rounded key is refused in a condition that is written as text', async () => {
  const { manager } = await openDataSource('sqlite::memory:', [Item]);
  const query = manager.createQueryBuilder(Item, 'item').where('item.id = :id', { id: 2 ** 60 });
  await expect(query.getMany()).rejects.toEqual(typed('PRECISION_LOST'));
});

describeOn(SQL, 'TypeORM', (kind) => {
  test.runIf('valuesFromSelect' in InsertQueryBuilder.prototype)(
    'INSERT … SELECT that names no columns and gives no key is refused',
    async () => {
      const { manager } = await openDataSource(await freshDatabase(kind), [Item]);
      const insert = manager
        .createQueryBuilder()
        .insert()
        .into(Item)
        .valuesFromSelect((query) => query.select('old.name').from(Item, 'old'));
      await expect(insert.execute()).rejects.toEqual(typed('UNSUPPORTED', /INSERT … SELECT/));
    },
  );
});

describeOn(['mysql'], 'TypeORM', (kind) => {
  test('a parameter that also meets text stays text', async () => {
    const { manager } = await openDataSource(await freshDatabase(kind), [Item]);
    await manager.insert(Item, [{ name: '12' }, { name: '12 monkeys' }]);
    const search = manager.createQueryBuilder(Item, 'item').where('item.id = :text');
    expect(await search.orWhere('item.name = :text', { text: '12' }).getCount()).toBe(1);
  });
});

describeOn(['postgres'], 'TypeORM', (kind) => {
  test('raw holds the keys of the rows that were written, and of none that was skipped', async () => {
    const { manager } = await openDataSource(await freshDatabase(kind), [Item]);
    const [first, second] = [{ name: 'a' }, { name: 'b' }];
    expect((await manager.insert(Item, first)).raw).toEqual([{ id: first.id }]);
    const { raw } = await manager
      .createQueryBuilder()
      .insert()
      .into(Item)
      .values([{ name: 'a' }, second])
      .orIgnore()
      .execute();
    expect(raw).toEqual([{ id: second.id }]);
  });

  test('an insert in a WITH gets new keys each time', async () => {
    const { manager } = await openDataSource(await freshDatabase(kind), [Item]);
    const insert = manager.createQueryBuilder().insert().into(Item).values([{}, {}]).returning('id');
    const query = manager
      .createQueryBuilder()
      .addCommonTableExpression(insert, 'added')
      .select('id')
      .from('added', 'added');
    const rows = [...(await query.getRawMany()), ...(await query.execute())];
    expectDistinct(
      rows.map(({ id }) => id),
      4,
    );
  });
});
