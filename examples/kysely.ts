// npx tsx examples/kysely.ts
import Database from 'better-sqlite3';
import { withKeys } from 'keyflake/kysely';
import { type Generated, Kysely, SqliteDialect } from 'kysely';

interface Shop {
  orders: { id: Generated<string>; customer: string };
}

const client = new Database('shop.db');
const dialect = withKeys(new SqliteDialect({ database: client }), {
  client,
  tables: { orders: 'snowflake' },
});
const db = new Kysely<Shop>({ dialect });

await db.schema
  .createTable('orders')
  .ifNotExists()
  .addColumn('id', 'bigint', (column) => column.notNull().primaryKey())
  .addColumn('customer', 'text')
  .execute();
const order = await db.insertInto('orders').values({ customer: 'A-17' }).returningAll().executeTakeFirst();
console.log(JSON.stringify(order));

// This gives the lease back.
await db.destroy();
