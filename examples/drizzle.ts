// npx tsx examples/drizzle.ts
import Database from 'better-sqlite3';
import { relations } from 'drizzle-orm';
import { drizzle } from 'drizzle-orm/better-sqlite3';
import { sqliteTable, text } from 'drizzle-orm/sqlite-core';
import { keysOf, sqliteKey, withKeys } from 'keyflake/drizzle';

const orders = sqliteTable('orders', { id: sqliteKey('snowflake').primaryKey(), customer: text().notNull() });
const lines = sqliteTable('lines', {
  id: sqliteKey('uuidv7').primaryKey(),
  orderId: sqliteKey
    .ref('snowflake')
    .notNull()
    .references(() => orders.id),
});
const ofLines = relations(lines, ({ one }) => ({
  order: one(orders, { fields: [lines.orderId], references: [orders.id] }),
}));

// drizzle-kit would make these.
const client = new Database('shop.db').exec(`
  CREATE TABLE IF NOT EXISTS orders (id integer PRIMARY KEY, customer text NOT NULL);
  CREATE TABLE IF NOT EXISTS lines (id text PRIMARY KEY, orderId integer NOT NULL REFERENCES orders)`);
const db = withKeys(drizzle(client, { schema: { orders, lines, ofLines } }));

const orderId: bigint = await keysOf(db).next(orders);
await db.insert(orders).values({ id: orderId, customer: 'A-17' });
await db.insert(lines).values({ orderId });
console.log(await db.query.lines.findFirst({ with: { order: true } }));

await keysOf(db).close();
