// Compiled, never run. Each @ts-expect-error fails the type check if its line ever compiles.
import type { PrismaBetterSqlite3 } from '@prisma/adapter-better-sqlite3';
import type { StandardSchemaV1 } from '@standard-schema/spec';
import { eq } from 'drizzle-orm';
import { integer, pgTable, serial } from 'drizzle-orm/pg-core';
import { createPublicIds } from 'keyflake';
import { asPublic, keysOf as keysOfDrizzle, type PublicId, pgKey } from 'keyflake/drizzle';
import { keyedCollection, keysOf } from 'keyflake/mongodb';
import { keysOf as keysOfModel } from 'keyflake/mongoose';
import { keyflake, keysOf as keysOfClient } from 'keyflake/prisma';
import { keysOf as keysOfSource } from 'keyflake/typeorm';
import type { Db, ObjectId, UUID } from 'mongodb';
import { model, Schema } from 'mongoose';
import type { DataSource } from 'typeorm';
import { z } from 'zod';
import type { PrismaClient } from '../../examples/prisma/generated/client.js';

declare const client: PrismaClient;
declare const adapter: PrismaBetterSqlite3;
declare const db: Db;

const computed = client.$extends({
  result: { order: { label: { needs: { id: true }, compute: ({ id }) => `#${id}` } } },
});
const extended = computed.$extends(
  keyflake({ adapter, models: { Order: 'snowflake', 'Line.sku': 'uuidv4' } }),
);
const order = await extended.order.create({ data: { customerId: 1n } });
order.id satisfies bigint;
order.label satisfies string;
// @ts-expect-error the extended client keeps its types
order.missing;
// @ts-expect-error no such model
client.$extends(keyflake({ adapter, models: { Ordre: 'snowflake' } }));
// @ts-expect-error no such field
client.$extends(keyflake({ adapter, models: { 'Order.sku': 'snowflake' } }));
// @ts-expect-error no such generator
client.$extends(keyflake({ adapter, models: { Order: 'snowflak' } }));

const orders = await keyedCollection<{ total: number }>(db, 'orders', { id: 'snowflake' });
(await orders.insertOne({ total: 1 })).insertedId satisfies bigint;
(await orders.findOne({ _id: 1n }))?._id satisfies bigint | undefined;
// @ts-expect-error the schema is kept
orders.insertOne({ total: 'many' });
await keyedCollection<{ total: number }>(db, 'invoices', { id: { kind: 'ticket', strict: true } });
const users = await keyedCollection<{ _id: UUID; name: string }>(db, 'users', { id: 'uuidv7' });
(await users.insertOne({ name: 'a' })).insertedId satisfies UUID;
(await (await keyedCollection(db, 'notes', { id: 'objectid' })).insertOne({})).insertedId satisfies ObjectId;
// @ts-expect-error a schema without _id means an integer key
keyedCollection<{ name: string }>(db, 'users', { id: 'uuidv7' });

createPublicIds({ entity: 'a', kind: 'snowflake', secret: '' }).decode('') satisfies bigint;
createPublicIds({ entity: 'a', kind: 'uuid', secret: '' }).decode('') satisfies string;

const keys = keyflake({ adapter, models: { Order: 'snowflake' } });
const later = client.$extends(keys);
(await later.order.create({ data: { customerId: 1n } })).id satisfies bigint;
(await keysOfClient(later).next('Order')) satisfies bigint;
(await keysOfClient(extended).next('Line', { field: 'sku', count: 2 })) satisfies string[];
// @ts-expect-error no such model
keysOfClient(later).next('Ordre');

declare const dataSource: DataSource;
declare class Invoice {
  id: string;
  number: number;
}
(await keysOfSource(dataSource).next(Invoice)) satisfies string;
(await keysOfSource(dataSource).next(Invoice, { field: 'number', count: 2 })) satisfies number[];
// @ts-expect-error no such field
keysOfSource(dataSource).next(Invoice, { field: 'numbr' });

(await keysOf(orders).next()) satisfies bigint;
(await keysOf(users).next({ count: 2 })) satisfies UUID[];
(await keysOf(
  await keyedCollection(db, 'texts', { id: { kind: 'uuidv7', as: 'string' } }),
).next()) satisfies string;
const Cart = model('Cart', new Schema({ _id: BigInt, number: Number }));
(await keysOfModel(Cart).next()) satisfies bigint;
(await keysOfModel(Cart).next({ field: 'number' })) satisfies number;

const shown = keysOfClient(later).toPublic('Order', await later.order.findMany({ include: { lines: true } }));
shown satisfies { id: string; customerId: string; lines: { id: string; orderId: string }[] }[];

// A public id carries its entity.
const showOrder = (id: PublicId<'Order'>) => id;
const [shownOrder, shownCustomer] = [
  keysOfClient(later).toPublic('Order', order),
  keysOfClient(later).toPublic('Customer', { id: 1n }),
];
showOrder(shownOrder.id);
showOrder('from a URL');
// @ts-expect-error a customer's id is not an order's
showOrder(shownCustomer.id);
keysOfClient(later).fromPublic('Order', shownOrder.id) satisfies bigint;
const read = keysOfClient(later).fromPublic('Order', { customerId: 'text' });
read.customerId satisfies bigint;
const readId = keysOfClient(later).fromPublic('Order', 'text');
readId + 1n;
keysOfClient(later).fromPublic<{ id: bigint }>('Order', {}).id;
keysOfClient(later).toPublic<{ id: bigint }>('Order', order).id satisfies string;
// @ts-expect-error no such model
keysOfClient(later).toPublic('Order', order, { buyer: 'Custommer' });
declare const email: string & { brand: 'email' };
keysOfSource(dataSource).toPublic(Invoice, { email }).email satisfies typeof email;

const INVOICE = { kind: 'snowflake', as: 'public', publicName: 'Invoice' } as const;
const invoices = pgTable('invoices', {
  id: pgKey(INVOICE).primaryKey(),
  year: integer(),
  number: pgKey({ kind: 'ticket', scope: 'year' }),
});
const customers = pgTable('customers', { id: pgKey({ ...INVOICE, publicName: 'Customer' }).primaryKey() });
const customerId = await keysOfDrizzle({}).next(customers);
eq(customers.id, customerId);
// @ts-expect-error a customer's id is not an invoice's
eq(invoices.id, customerId);
(await keysOfDrizzle({}).next(invoices, { field: 'number', scope: { year: 2027 } })) satisfies bigint;
// @ts-expect-error no such column
keysOfDrizzle({}).next(invoices, { field: 'number', scope: { nope: 1 } });
keysOfDrizzle({}).idSchema(invoices) satisfies StandardSchemaV1<string, PublicId<'Invoice'>>;

const members = pgTable('members', { id: asPublic(serial().primaryKey(), { publicName: 'Member' }) });
({}) satisfies typeof members.$inferInsert;
keysOfDrizzle({}).parseId(members, 'text') satisfies PublicId<'Member'>;
// @ts-expect-error a raw key
eq(members.id, 1);
// @ts-expect-error a customer's id is not a member's
eq(members.id, customerId);
z.object({ id: keysOfClient(later).idSchema('Order') }).parse({}).id satisfies bigint;
keysOfSource(dataSource).parseId(Invoice, 'text') satisfies string;
// @ts-expect-error an order is no customer
keysOfClient(later).toPublic('Customer', order);
keysOfModel(Cart).toPublic(Cart, { _id: 1n })._id satisfies string;
(
  await (
    await keyedCollection<{ name: string }>(db, 'users', { publicIds: { secret: '' } })
  ).insertOne({ name: 'a' })
).insertedId satisfies ObjectId;
