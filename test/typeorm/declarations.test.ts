// What TypeORM would get wrong with no word.
import { keyColumn, SnowflakeId, UuidId } from 'keyflake/typeorm';
import { Entity, EntitySchema, PrimaryColumn, PrimaryGeneratedColumn } from 'typeorm';
import { expect, test } from 'vitest';
import { typed } from '../support/helpers.js';
import { openDataSource } from './support.js';

const open = (...entities) => openDataSource('sqlite::memory:', entities);

function dealOver(above, own) {
  class Base {}
  above(Base.prototype, 'id');
  class Deal extends Base {}
  own(Deal.prototype, 'id');
  Entity()(Deal);
  return Deal;
}

test.each([
  ['a key over an auto-increment column', () => dealOver(PrimaryGeneratedColumn(), SnowflakeId())],
  ['a key over another', () => dealOver(SnowflakeId(), UuidId({ version: 4 }))],
  ['a natural key over a key', () => dealOver(SnowflakeId(), PrimaryColumn({ type: 'text' }))],
])('%s of a base class is refused, and both are named', async (_, entity) => {
  await expect(open(entity())).rejects.toEqual(typed('INVALID_OPTION', /Deal\.id .* Base\.id/));
});

test('the same key may be declared again in a subclass', async () => {
  const Deal = dealOver(SnowflakeId(), SnowflakeId());
  expect((await (await open(Deal)).manager.save(Deal, {})).id).toMatch(/^\d{18,19}$/);
});

test('maximum() and minimum() refuse a snowflake, and give a ticket', async () => {
  const columns = {
    id: keyColumn('snowflake'),
    number: keyColumn('ticket', { primary: false, unique: true }),
  };
  const orders = (await open(new EntitySchema({ name: 'Order', columns }))).getRepository('Order');
  await orders.save([{}, {}]);
  for (const method of ['minimum', 'maximum'])
    await expect(orders[method]('id')).rejects.toEqual(typed('PRECISION_LOST'));
  expect(await orders.maximum('number')).toBe(2);
});

test('a count by a key does not depend on the letter cases that were read before', async () => {
  const id = '017F22E2-79B0-7CC3-98C4-DC0C0C07398F';
  const { manager } = await open(new EntitySchema({ name: 'Doc', columns: { id: keyColumn('uuidv7') } }));
  await manager.query(`INSERT INTO doc VALUES ('${id}')`);
  const count = () => manager.countBy('Doc', { id: id.toLowerCase() });
  expect([await count(), await manager.findBy('Doc', { id }), await count()]).toEqual([0, [{ id }], 0]);
});
