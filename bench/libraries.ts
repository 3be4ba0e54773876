// One table of customers through each library: with keyflake, or plain and given rows that already have their keys.
import { PrismaBetterSqlite3 } from '@prisma/adapter-better-sqlite3';
import Database from 'better-sqlite3';
import { eq } from 'drizzle-orm';
import { drizzle } from 'drizzle-orm/better-sqlite3';
import { customType, sqliteTable, text } from 'drizzle-orm/sqlite-core';
import { withKeys as drizzleWithKeys, sqliteKey } from 'keyflake/drizzle';
import { withKeys as kyselyWithKeys } from 'keyflake/kysely';
import { keyedCollection } from 'keyflake/mongodb';
import { keyflake as mongoosePlugin } from 'keyflake/mongoose';
import { keyflake } from 'keyflake/prisma';
import { keyColumn, withKeys } from 'keyflake/typeorm';
import { Kysely, SqliteDialect } from 'kysely';
import type { Collection, Db } from 'mongodb';
import mongoose, { type Connection } from 'mongoose';
import { DataSource, type DataSourceOptions, EntitySchema } from 'typeorm';
import { PrismaClient } from '../examples/prisma/generated/client.js';

export interface Row {
  name: string;
}

export interface Customers {
  /** A key, as a row has it. */
  key(id: bigint): object;
  clear(): Promise<unknown>;
  insertOne(row: Row): Promise<unknown>;
  insert(rows: Row[]): Promise<unknown>;
  find(id: bigint): Promise<unknown>;
}

export type Open = (isKeyed: boolean) => Promise<Customers>;

export const IN_MEMORY = { type: 'better-sqlite3', database: ':memory:' } as const;
const sqliteDatabase = () =>
  new Database(':memory:').exec('CREATE TABLE customer (id INTEGER PRIMARY KEY, name TEXT)');

export async function typeormRepository(isKeyed: boolean, connection: DataSourceOptions, unique = false) {
  const entity = new EntitySchema<Row & { id: string }>({
    name: isKeyed ? 'keyed' : 'plain',
    columns: {
      id: isKeyed ? keyColumn('snowflake') : { type: 'bigint', primary: true },
      name: { type: 'varchar', unique },
    },
  });
  const source = new DataSource(withKeys({ ...connection, entities: [entity], synchronize: true }));
  return (await source.initialize()).getRepository(entity);
}

export const ON_SQLITE: Record<string, Open> = {
  async TypeORM(isKeyed) {
    const customers = await typeormRepository(isKeyed, IN_MEMORY);
    return {
      key: (id) => ({ id: `${id}` }),
      clear: () => customers.clear(),
      insertOne: (row) => customers.insert(row),
      insert: (rows) => customers.insert(rows),
      find: (id) => customers.findOneBy({ id: `${id}` }),
    };
  },

  async Prisma(isKeyed) {
    const adapter = new PrismaBetterSqlite3({ url: ':memory:' });
    const plain = new PrismaClient({ adapter });
    await plain.$executeRaw`CREATE TABLE "Customer" (id BIGINT PRIMARY KEY, name TEXT)`;
    const db = isKeyed ? plain.$extends(keyflake({ adapter, models: { Customer: 'snowflake' } })) : plain;
    return {
      key: (id) => ({ id }),
      clear: () => plain.$executeRaw`DELETE FROM "Customer"`,
      insertOne: (data) => db.customer.create({ data }),
      insert: (data) => db.customer.createMany({ data }),
      find: (id) => db.customer.findUnique({ where: { id } }),
    };
  },

  async Drizzle(isKeyed) {
    const key = sqliteKey('snowflake');
    const plainKey = customType<{ data: bigint }>({ dataType: () => 'integer' })() as unknown as typeof key;
    const customer = sqliteTable('customer', { id: (isKeyed ? key : plainKey).primaryKey(), name: text() });
    const plain = drizzle(sqliteDatabase());
    const db = isKeyed ? drizzleWithKeys(plain) : plain;
    return {
      key: (id) => ({ id }),
      clear: async () => db.delete(customer),
      insertOne: async (row) => db.insert(customer).values(row),
      insert: async (rows) => db.insert(customer).values(rows),
      find: async (id) => (await db.select().from(customer).where(eq(customer.id, id)))[0],
    };
  },

  async Kysely(isKeyed) {
    const client = sqliteDatabase();
    const plain = new SqliteDialect({ database: client });
    const dialect = isKeyed ? kyselyWithKeys(plain, { client, tables: { customer: 'snowflake' } }) : plain;
    const db = new Kysely<{ customer: Row & { id: string | undefined } }>({ dialect });
    return {
      key: (id) => ({ id: `${id}` }),
      clear: () => db.deleteFrom('customer').execute(),
      insertOne: (row) => db.insertInto('customer').values(row).execute(),
      insert: (rows) => db.insertInto('customer').values(rows).execute(),
      find: (id) => db.selectFrom('customer').selectAll().where('id', '=', `${id}`).executeTakeFirst(),
    };
  },
};

/** A model has these methods too. */
function documents(collection: unknown): Customers {
  const customers = collection as Collection<Row & { _id?: bigint }>;
  return {
    key: (_id) => ({ _id }),
    clear: () => customers.deleteMany(),
    insertOne: (row) => customers.insertOne(row),
    insert: (rows) => customers.insertMany(rows),
    find: (_id) => customers.findOne({ _id }),
  };
}

export const onMongodb = (db: Db, connection: Connection): Record<string, Open> => ({
  MongoDB: async (isKeyed) =>
    documents(isKeyed ? await keyedCollection(db, 'keyed', { id: 'snowflake' }) : db.collection('plain')),
  async Mongoose(isKeyed) {
    const schema = new mongoose.Schema({ _id: BigInt, name: String });
    if (isKeyed) schema.plugin(mongoosePlugin, { id: 'snowflake' });
    return documents(connection.model(isKeyed ? 'KeyedModel' : 'PlainModel', schema));
  },
});
