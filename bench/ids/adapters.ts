import { PrismaBetterSqlite3 } from '@prisma/adapter-better-sqlite3';
import { createSnowflake } from 'keyflake';
import { keyedCollection } from 'keyflake/mongodb';
import { keyflake as mongoosePlugin } from 'keyflake/mongoose';
import { keyflake } from 'keyflake/prisma';
import { keyColumn, withKeys } from 'keyflake/typeorm';
import { type Collection, MongoClient } from 'mongodb';
import mongoose from 'mongoose';
import { DataSource, type DataSourceOptions, EntitySchema, type EntitySchemaColumnOptions } from 'typeorm';
import { PrismaClient } from '../../examples/prisma/generated/client.js';
import { startReplicaSet } from '../servers/mongod.js';
import { startMysqld } from '../servers/mysqld.js';
import { startPostgres } from '../servers/postgres.js';
import { type Contender, compare, type Line } from './compare.js';

const ROWS = 10_000;
const BATCH = 1000;
const ids = createSnowflake({ workerId: 3 });

interface Table {
  clear(): Promise<unknown>;
  insert: (rows: { name: string }[]) => Promise<unknown>;
}

function inserting(table: Table, key: () => object): Contender {
  let rows: { name: string }[] = [];
  return {
    async prepare() {
      await table.clear();
      rows = Array.from({ length: ROWS }, (_, index) => ({ ...key(), name: `customer ${index}` }));
    },
    async run() {
      for (let at = 0; at < ROWS; at += BATCH) await table.insert(rows.slice(at, at + BATCH));
    },
  };
}

/** The peer is the library without keyflake, given rows that already have their keys. */
function overhead(name: string, keyed: Table, plain: Table, key: () => object): Promise<Line> {
  const line = { what: `10,000 rows through ${name}`, against: 'keys made beforehand', target: 1 / 1.05 };
  return compare(
    line,
    { ours: ROWS, rounds: 31 },
    inserting(keyed, () => ({})),
    inserting(plain, key),
  );
}

const customerEntity = (id: EntitySchemaColumnOptions, unique = false) =>
  new EntitySchema<{ id: string; name: string }>({
    name: 'customer',
    columns: { id, name: { type: 'varchar', unique } },
  });
const PLAIN_KEY = { type: 'bigint', primary: true } as const;
const IN_MEMORY = { type: 'better-sqlite3', database: ':memory:' } as const;

async function typeorm(): Promise<Line> {
  async function open(id: EntitySchemaColumnOptions): Promise<Table> {
    const entity = customerEntity(id);
    const options = withKeys({ ...IN_MEMORY, entities: [entity], synchronize: true });
    return (await new DataSource(options).initialize()).getRepository(entity);
  }
  return overhead('TypeORM', await open(keyColumn('snowflake')), await open(PLAIN_KEY), () => ({
    id: ids.nextString(),
  }));
}

/** Half of the rows hit a stored one. Only keyflake reads back their keys. */
async function typeormUpserts(name: string, connection: DataSourceOptions): Promise<Line> {
  const sources: DataSource[] = [];
  async function open(id: EntitySchemaColumnOptions, tableName: string): Promise<Table> {
    const entity = customerEntity(id, true);
    entity.options.tableName = tableName;
    const source = await new DataSource(
      withKeys({ ...connection, entities: [entity], synchronize: true }),
    ).initialize();
    sources.push(source);
    const customers = source.getRepository(entity);
    const stored = () =>
      Array.from({ length: ROWS / 2 }, (_, half) => ({
        id: ids.nextString(),
        name: `customer ${half * 2}`,
      }));
    return {
      clear: () => customers.clear().then(() => customers.insert(stored())),
      insert: (rows) => customers.upsert(rows, ['name']),
    };
  }
  const line = {
    what: `10,000 upserts through TypeORM on ${name}`,
    against: 'keys made beforehand',
    target: 1 / 1.5,
  };
  const [keyed, plain] = [await open(keyColumn('snowflake'), 'keyed'), await open(PLAIN_KEY, 'plain')];
  return compare(
    line,
    { ours: ROWS, rounds: 11 },
    inserting(keyed, () => ({})),
    inserting(plain, () => ({ id: ids.nextString() })),
  ).finally(() => Promise.all(sources.map((source) => source.destroy())));
}

async function* upsertLines(): AsyncGenerator<Line> {
  yield typeormUpserts('SQLite', IN_MEMORY);
  for (const [name, type, start] of [
    ['MySQL', 'mysql', startMysqld],
    ['PostgreSQL', 'postgres', startPostgres],
  ] as const) {
    const server = await start().catch((error) => void console.warn(`SKIPPED ${name}: ${error.message}`));
    if (!server) continue;
    const extra = type === 'mysql' ? { allowPublicKeyRetrieval: true } : {};
    yield typeormUpserts(name, { type, url: server.url, extra }).finally(() => server.stop());
  }
}

async function prisma(): Promise<Line> {
  async function open(keyed: boolean): Promise<Table> {
    const adapter = new PrismaBetterSqlite3({ url: ':memory:' });
    const client = new PrismaClient({ adapter });
    await client.$executeRaw`CREATE TABLE "Customer" (id BIGINT PRIMARY KEY, name TEXT)`;
    const extended = client.$extends(keyflake({ adapter, models: { Customer: 'snowflake' } }));
    return {
      clear: () => client.$executeRaw`DELETE FROM "Customer"`,
      insert: (data) =>
        keyed ? extended.customer.createMany({ data }) : client.customer.createMany({ data }),
    };
  }
  return overhead('Prisma', await open(true), await open(false), () => ({ id: ids.next() }));
}

export async function* adapterLines(): AsyncGenerator<Line> {
  yield typeorm();
  yield prisma();
  yield* upsertLines();

  const server = await startReplicaSet().catch(
    (error) => void console.warn(`SKIPPED MongoDB and Mongoose: ${error.message}`),
  );
  if (!server) return;
  const client = new MongoClient(server.url);
  const connection = mongoose.createConnection(server.url);
  const key = () => ({ _id: ids.next() });
  const tableOf = (collection: unknown): Table => ({
    clear: () => (collection as Collection).deleteMany(),
    insert: (rows) => (collection as Collection).insertMany(rows),
  });
  try {
    const keyed = await keyedCollection(client.db(), 'keyed', { id: 'snowflake' });
    yield overhead('MongoDB', tableOf(keyed), tableOf(client.db().collection('plain')), key);
    const schema = () => new mongoose.Schema({ _id: BigInt, name: String });
    const model = connection.model('KeyedModel', schema().plugin(mongoosePlugin, { id: 'snowflake' }));
    yield overhead('Mongoose', tableOf(model), tableOf(connection.model('PlainModel', schema())), key);
  } finally {
    await Promise.all([client.close(), connection.close()]).finally(() => server.stop());
  }
}
