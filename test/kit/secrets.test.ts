import { randomBytes } from 'node:crypto';
import { inspect } from 'node:util';
import Database from 'better-sqlite3';
import { sqliteTable } from 'drizzle-orm/sqlite-core';
import { createSnowflake } from 'keyflake';
import { sqliteKey } from 'keyflake/drizzle';
import * as kysely from 'keyflake/kysely';
import { keyflake as plugin } from 'keyflake/mongoose';
import { keyColumn } from 'keyflake/typeorm';
import { Kysely, SqliteDialect } from 'kysely';
import mongoose from 'mongoose';
import { EntitySchema } from 'typeorm';
import { expect, onTestFinished, test } from 'vitest';
import { openDrizzle } from '../drizzle/open.js';
import { openClient } from '../prisma/support.js';
import { typed } from '../support/helpers.js';
import { openDataSource } from '../typeorm/support.js';

const secret = randomBytes(32).toString('base64');
const publicIds = { secret };

/** As the deepest of loggers would see it. */
const showsSecret = (value) =>
  inspect(value, { depth: 12, showHidden: true, customInspect: false, maxArrayLength: null }).includes(
    secret,
  );

test("Kysely's log gets a harmless mark where a new key goes", async () => {
  const client = new Database(':memory:').exec('CREATE TABLE orders (id INTEGER PRIMARY KEY, who TEXT)');
  const events = [];
  const options = { client, tables: { orders: 'snowflake' }, publicIds };
  const dialect = kysely.withKeys(new SqliteDialect({ database: client }), options);
  const db = new Kysely({ dialect, log: (event) => void events.push(event) });
  onTestFinished(() => db.destroy());
  await db.insertInto('orders').values({ who: 'a' }).execute();
  expect(showsSecret([events, db, kysely.keysOf(db)])).toBe(false);
  expect(JSON.stringify(events.at(-1).query.parameters)).toBe('["a","<new orders.id>"]');
});

test('a TypeORM data source, its options and its entities lead to no secret', async () => {
  const Order = new EntitySchema({ name: 'Order', columns: { id: keyColumn('uuidv7') } });
  expect(showsSecret(await openDataSource('sqlite::memory:', [Order], {}, { publicIds }))).toBe(false);
});

test('a Drizzle database and its statements lead to no secret', async () => {
  const orders = sqliteTable('orders', { id: sqliteKey('uuidv7').primaryKey() });
  const { db, close } = await openDrizzle('sqlite', 'sqlite::memory:', { orders }, { publicIds });
  onTestFinished(close);
  expect(showsSecret([db, db.insert(orders).values({}).toSQL()])).toBe(false);
});

test('a Prisma client leads to no secret', async () => {
  const db = (await openClient('sqlite', 'sqlite::memory:')).extend({ Bill: 'uuidv7' }, { publicIds });
  expect(showsSecret([db._extensions, db.$keyflake()])).toBe(false);
});

test('a Mongoose schema and its queries lead to no secret', () => {
  const schema = new mongoose.Schema({}).plugin(plugin, { id: 'uuidv7', publicIds });
  const Order = mongoose.createConnection().model('Order', schema);
  expect(showsSecret([schema, Order.find(), new Order()])).toBe(false);
});

test('a message quotes neither a secret nor the password in a URL', () => {
  const dialect = new SqliteDialect({ database: new Database(':memory:') });
  const tables = { orders: 'snowflake' };
  const mistakes = [
    () => kysely.withKeys(dialect, { tables, client: 'postgres://shop:hunter2@db/shop' }),
    () => kysely.withKeys(dialect, { tables, store: 'mysql://shop:hunt/er@2@db/shop' }),
    () => kysely.withKeys(dialect, { tables, store: 'postgres://db/shop?password=hunter2' }),
    () => kysely.withKeys(dialect, { tables, store: 'host=db password=hunter2' }),
    () => kysely.withKeys(dialect, { tables, publicIds: 'hunter2' }),
    () => createSnowflake('postgres://shop:hunter2@db/shop'),
  ];
  for (const mistake of mistakes) expect(mistake).toThrow(typed('INVALID_OPTION', /^(?!.*(hunt|er@2))/));
});
