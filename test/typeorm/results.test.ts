import { keyColumn } from 'keyflake/typeorm';
import { EntitySchema } from 'typeorm';
import { expect, test } from 'vitest';
import { describeOn, freshDatabase } from '../support/databases.js';
import { typed } from '../support/helpers.js';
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
});
