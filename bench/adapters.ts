// What each adapter costs, against its library alone.
import { createSnowflake } from 'keyflake';
import { MongoClient } from 'mongodb';
import mongoose from 'mongoose';
import type { DataSourceOptions } from 'typeorm';
import { startReplicaSet } from '../cli/bench/servers/mongod.js';
import { startMysqld } from '../cli/bench/servers/mysqld.js';
import { startPostgres } from '../cli/bench/servers/postgres.js';
import { type Contender, compare, type Line } from './compare.js';
import {
  type Customers,
  IN_MEMORY,
  ON_SQLITE,
  type Open,
  onMongodb,
  type Row,
  typeormRepository,
} from './libraries.js';

const ROWS = 10_000;
const BATCH = 1000;
const STATEMENTS = 250;
const AGAINST = 'keys made beforehand';
const ids = createSnowflake({ workerId: 3 });

function inserting(
  table: Pick<Customers, 'key' | 'clear'>,
  isKeyed: boolean,
  count: number,
  insert: (rows: Row[]) => Promise<void>,
): Contender {
  let rows: Row[] = [];
  return {
    async prepare() {
      await table.clear();
      rows = Array.from({ length: count }, (_, index) => ({
        name: `customer ${index}`,
        ...(!isKeyed && table.key(ids.next())),
      }));
    },
    run: () => insert(rows),
  };
}

const inBatches = (insert: Customers['insert']) => async (rows: Row[]) => {
  for (let at = 0; at < rows.length; at += BATCH) await insert(rows.slice(at, at + BATCH));
};

const oneByOne = (insert: Customers['insertOne']) => async (rows: Row[]) => {
  for (const row of rows) await insert(row);
};

async function selecting(table: Customers): Promise<Contender> {
  const stored = ids.nextBatch(STATEMENTS);
  await table.insert(stored.map((id) => ({ ...table.key(id), name: 'customer' })));
  return {
    async run() {
      for (const id of stored) if (!(await table.find(id))) throw new Error(`The row ${id} was not found.`);
    },
  };
}

async function* linesOf(libraries: Record<string, Open>): AsyncGenerator<Line> {
  for (const [name, open] of Object.entries(libraries)) {
    const [keyed, plain] = [await open(true), await open(false)];
    const isSlow = /Prisma|Mongo/.test(name);
    const small = (what: string) => ({
      what: `${what} through ${name}`,
      against: `plain ${name}`,
      target: 1 / 1.25,
    });
    const sizes = { ours: STATEMENTS, rounds: isSlow ? 21 : 151, staysWarm: true };
    yield compare(small('a select by id'), sizes, await selecting(keyed), await selecting(plain));
    yield compare(
      small('one row'),
      sizes,
      inserting(keyed, true, STATEMENTS, oneByOne(keyed.insertOne)),
      inserting(plain, false, STATEMENTS, oneByOne(plain.insertOne)),
    );
    yield compare(
      { what: `10,000 rows through ${name}`, against: AGAINST, target: 1 / 1.05 },
      { ours: ROWS, rounds: isSlow ? 9 : 31, staysWarm: true },
      inserting(keyed, true, ROWS, inBatches(keyed.insert)),
      inserting(plain, false, ROWS, inBatches(plain.insert)),
    );
  }
}

/** Half of the rows hit a stored one. Only keyflake reads back their keys. */
async function typeormUpserts(name: string, connection: DataSourceOptions): Promise<Line> {
  const [keyed, plain] = [
    await typeormRepository(true, connection, true),
    await typeormRepository(false, connection, true),
  ];
  function upserting(customers: typeof keyed): Contender {
    const key = (id: bigint) => ({ id: `${id}` });
    const stored = () =>
      Array.from({ length: ROWS / 2 }, (_, half) => ({ ...key(ids.next()), name: `customer ${half * 2}` }));
    const clear = () => customers.clear().then(() => customers.insert(stored()));
    return inserting(
      { key, clear },
      customers === keyed,
      ROWS,
      inBatches((rows) => customers.upsert(rows, ['name'])),
    );
  }
  const line = { what: `10,000 upserts through TypeORM on ${name}`, against: AGAINST, target: 1 / 1.5 };
  return compare(line, { ours: ROWS, rounds: 11 }, upserting(keyed), upserting(plain)).finally(() =>
    Promise.all([keyed, plain].map(({ manager }) => manager.dataSource.destroy())),
  );
}

export async function* upsertLines(): AsyncGenerator<Line> {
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

/** `only` names one library. */
export async function* adapterLines(only?: string): AsyncGenerator<Line> {
  const chosen = (libraries: Record<string, Open>) =>
    Object.fromEntries(
      Object.entries(libraries).filter(([name]) => !only || name.toLowerCase() === only.trim().toLowerCase()),
    );
  yield* linesOf(chosen(ON_SQLITE));
  if (only && Object.keys(chosen(ON_SQLITE)).length > 0) return;

  const server = await startReplicaSet().catch(
    (error) => void console.warn(`SKIPPED MongoDB and Mongoose: ${error.message}`),
  );
  if (!server) return;
  const client = new MongoClient(server.url);
  const connection = mongoose.createConnection(server.url);
  try {
    yield* linesOf(chosen(onMongodb(client.db(), connection)));
  } finally {
    await Promise.all([client.close(), connection.close()]).finally(() => server.stop());
  }
}
