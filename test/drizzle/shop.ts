import * as orm from 'drizzle-orm';
import { keysOf } from 'keyflake/drizzle';
import { onTestFinished } from 'vitest';
import { SHOP } from '../support/adapter-suite.js';
import { freshDatabase, sql } from '../support/databases.js';
import { DIALECTS, IS_VERSION_1, openDrizzle } from './open.js';

export const [ORDER, LINE] = [312590077454712837n, 312590077454712839n];

/** Before 1.0, the database's `casing` names these columns. */
const named = (name) => (IS_VERSION_1 ? { name } : {});

export function shopSchema(kind) {
  const { key, table, integer } = DIALECTS[kind];
  const orders = table('orders', {
    id: key('snowflake').primaryKey(),
    number: key({ kind: 'ticket', as: 'number' }),
    total: integer(),
  });
  const line = table('line', {
    id: key('snowflake').primaryKey(),
    orderId: key.ref('snowflake', named('order_id')).references(() => orders.id),
  });
  const note = table('note', {
    id: key('uuidv7').primaryKey(),
    lineId: key.ref('snowflake', named('line_id')),
  });
  if (IS_VERSION_1) {
    const describe = ({ one, many, ...to }) => ({
      orders: { lines: many.line() },
      line: { order: one.orders({ from: to.line.orderId, to: to.orders.id }), notes: many.note() },
      note: { line: one.line({ from: to.note.lineId, to: to.line.id }) },
    });
    return { orders, line, note, relations: orm.defineRelations({ orders, line, note }, describe) };
  }
  const { relations } = orm;
  return {
    orders,
    line,
    note,
    ofOrders: relations(orders, ({ many }) => ({ lines: many(line) })),
    ofLine: relations(line, ({ one, many }) => ({
      order: one(orders, { fields: [line.orderId], references: [orders.id] }),
      notes: many(note),
    })),
    ofNote: relations(note, ({ one }) => ({
      line: one(line, { fields: [note.lineId], references: [line.id] }),
    })),
  };
}

export async function openShop(kind, driver, options, config) {
  const url = await freshDatabase(kind);
  for (const statement of SHOP) await sql(url, statement);
  const schema = shopSchema(kind);
  const { db, close } = await openDrizzle(driver, url, schema, options, { casing: 'snake_case', ...config });
  onTestFinished(() => keysOf(db).close().then(close));
  return { db, ...schema };
}
