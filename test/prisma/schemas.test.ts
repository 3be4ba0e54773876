import { readReplicas } from '@prisma/extension-read-replicas';
import { keysOf } from 'keyflake/prisma';
import { expect, test } from 'vitest';
import { chosenKeys } from '../../adapters/prisma/declare/chosen-keys.js';
import { readSchema } from '../../adapters/prisma/declare/schema.js';
import { describeOn, SQL } from '../support/databases.js';
import { setClock, typed } from '../support/helpers.js';
import { migratedDatabase, openClient } from './support.js';

const ALL = {
  $allModels: 'snowflake',
  Legacy: false,
  Tag: false,
  Invoice: false,
  Customer: false,
  TextItem: false,
};
const open = async (kind) => openClient(kind, await migratedDatabase(kind));

describeOn(SQL, 'Prisma', (kind) => {
  test('$allModels keys a part of a compound id and a create with no data, and leaves a natural key alone', async () => {
    const db = (await open(kind)).extend(ALL);
    const org = await db.größe.create({});
    const member = await db.member.create({ data: { orgId: org.id } });
    expect(member.id).toBeGreaterThan(org.id);
    await expect(db.country.create({ data: {} })).rejects.toThrow(/Argument `code` is missing/);
    expect(await keysOf(db.$extends({})).next('member', { count: 2 })).toEqual([
      expect.any(BigInt),
      expect.any(BigInt),
    ]);
  });
});

test('a rounded key is refused in filters, relations and foreign keys', async () => {
  const db = (await open('sqlite')).extend(ALL);
  const id = Number((await db.größe.create({})).id);
  const calls = [
    () => db.größe.findUnique({ where: { id } }),
    () => db.member.deleteMany({ where: { OR: [{ org: { id: { in: [id] } } }] } }),
    () => db.member.create({ data: { org: { connect: { id } } } }),
    () => db.member.createMany({ data: [{ orgId: id }] }),
  ];
  for (const call of calls) await expect(call()).rejects.toEqual(typed('PRECISION_LOST'));
  expect((await db.order.create({ data: { meta: { id } } })).meta).toEqual({ id });
});

test('a foreign key written without brackets is known as one', async () => {
  const { extend } = await open('sqlite');
  expect(() => extend({ 'Member.orgId': 'snowflake' })).toThrow(typed('KEY_TYPE_MISMATCH', /foreign key/));
});

test('$primary() of the read-replicas extension makes keys, in a transaction too', async () => {
  const { base, extend } = await open('sqlite');
  const db = extend(ALL, {}, base.$extends(readReplicas({ replicas: [(await open('sqlite')).base] })));
  await db.$primary().größe.create({});
  await db.$transaction((client) => client.$primary().größe.create({}));
  expect([await db.$primary().größe.count(), await db.größe.count()]).toEqual([2, 0]);
});

test('snowflakes in text sort across the day when they gain a digit', async () => {
  const { extend } = await open('sqlite');
  setClock('2027-07-21');
  const db = extend({ TextItem: 'snowflake' }, { lease: { maxClockSkewMs: Number.POSITIVE_INFINITY } });
  const before = await db.textItem.create({ data: { email: 'a' } });

  setClock('2027-07-23');
  const after = await db.textItem.create({ data: { email: 'b' } });
  expect(await db.textItem.findMany({ where: { id: { gt: `${BigInt(before.id)}` } } })).toEqual([after]);
});

test('$allModels leaves alone the ids that have a default of their own', () => {
  const defaults = { Session: 'cuid()', Account: 'uuid()', Exempt: 'cuid()', Order: 'dbgenerated()' };
  const text = Object.entries(defaults).map(
    ([name, value]) => `model ${name} {\n id String @id @default(${value})\n}`,
  );
  const models = Object.keys(defaults).map((name) => [
    name,
    { fields: [{ name: 'id', kind: 'scalar', type: 'String' }] },
  ]);
  const schema = readSchema(Object.fromEntries(models), text.join('\n'));
  const keyed = chosenKeys(schema, { $allModels: 'uuidv7', Exempt: false });
  expect([...keyed.keys()]).toEqual([schema.get('Order').fields.get('id')]);
});
