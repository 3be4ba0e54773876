// In this folder: npx prisma generate && npx prisma db push && npx tsx main.ts
import { PrismaBetterSqlite3 } from '@prisma/adapter-better-sqlite3';
import { bigIntReplacer, keyflake } from 'keyflake/prisma';
import { PrismaClient } from './generated/client.js';

const adapter = new PrismaBetterSqlite3({ url: process.env.DATABASE_URL ?? 'file:shop.db' });
const db = new PrismaClient({ adapter }).$extends(
  keyflake({ adapter, models: { Order: 'snowflake', Line: 'uuidv7' } }),
);

const order = await db.order.create({
  data: { customer: 'A-17', lines: { create: [{ sku: 'tea' }, { sku: 'cup' }] } },
  include: { lines: true },
});
console.log(JSON.stringify(order, bigIntReplacer));

await db.$disconnect();
