// What Drizzle and Kysely are asked on each runtime. It is bundled for workerd.
import { eq, sql } from 'drizzle-orm';
import { sqliteTable } from 'drizzle-orm/sqlite-core';
import { decodeSnowflake } from 'keyflake';
import * as forDrizzle from 'keyflake/drizzle';
import * as forKysely from 'keyflake/kysely';
import { Kysely } from 'kysely';

const NUMBER = { kind: 'ticket', as: 'number' };
const { sqliteKey } = forDrizzle;
const orders = sqliteTable('orders', { id: sqliteKey('snowflake').primaryKey(), number: sqliteKey(NUMBER) });

export async function throughDrizzle(drizzle, client, count) {
  const db = forDrizzle.withKeys(drizzle(client, { schema: { orders } }));
  await db.run(sql`CREATE TABLE IF NOT EXISTS orders (id INTEGER PRIMARY KEY, number INTEGER UNIQUE)`);
  const rows = [];
  while (rows.length < count - 1) rows.push(...(await db.insert(orders).values({}).returning()));
  const { id } = rows.at(-1);
  const [found] = await db.select().from(orders).where(eq(orders.id, id));
  const isExact = found.id === id && Math.abs(decodeSnowflake(id).time - Date.now()) < 60_000;
  // The last thing before the answer, so that a fetch which this begins is under way as the request ends.
  const last = await forDrizzle.keysOf(db).next(orders, { field: 'number' });
  return { numbers: [...rows.map(({ number }) => number), last], isExact };
}

export async function throughKysely(dialect, client, id) {
  const db = new Kysely({
    dialect: forKysely.withKeys(dialect, { client, tables: { notes: id, 'notes.number': NUMBER } }),
  });
  await db.schema
    .createTable('notes')
    .addColumn('id', id === 'snowflake' ? 'bigint' : 'text')
    .addColumn('number', 'integer', (column) => column.unique())
    .execute();
  const rows = await db.insertInto('notes').values([{}, {}]).returningAll().execute();
  const found = await db.selectFrom('notes').selectAll().where('id', '=', rows[1].id).execute();
  return {
    numbers: rows.map(({ number }) => number),
    isExact: found.length === 1 && found[0].id === rows[1].id,
  };
}
