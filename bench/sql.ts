// What it costs to have the database make keys.
import mysql from 'mysql2/promise';
import pg from 'pg';
import { mysqlWorker } from '../adapters/stores/sql-keys/mysql.js';
import { snowflakeTrigger } from '../adapters/stores/sql-keys/mysql-triggers.js';
import { startMysqld } from '../cli/bench/servers/mysqld.js';
import { startPostgres } from '../cli/bench/servers/postgres.js';
import { sqlFunctionsIn } from '../cli/bench/sql-functions.js';
import { layoutOfSignature } from '../src/snowflake/layout.js';
import { compare, type Line } from './compare.js';

const IDS = 50_000;
const ROWS = 500;
const BATCH = 10_000;
const LAYOUT = 't41.w10.s12/1ms@1577836800000';

/** Keys that the database makes, on throwaway servers. */
export async function* sqlLines(): AsyncGenerator<Line> {
  yield* postgresLines();
  yield* mysqlLines();
}

async function* mysqlLines(): AsyncGenerator<Line> {
  const server = await startMysqld();
  const client = await mysql.createConnection(server.url);
  const layout = layoutOfSignature(LAYOUT);
  const setUp = [
    ...mysqlWorker({ namespace: 'default', layout: LAYOUT, isLayoutChosen: true }),
    'CREATE TABLE serial (id BIGINT AUTO_INCREMENT PRIMARY KEY)',
    'CREATE TABLE flake (id BIGINT PRIMARY KEY)',
    `CREATE TRIGGER flake_key BEFORE INSERT ON flake FOR EACH ROW ${snowflakeTrigger('id', layout)}`,
  ];
  const inserts = (table: string, keyAt: (at: number) => unknown) => {
    const values = Array.from({ length: BATCH }, (_, at) => `(${keyAt(at)})`).join();
    return {
      prepare: () => client.query(`TRUNCATE ${table}`),
      run: () => client.query(`INSERT INTO ${table} VALUES ${values}`),
    };
  };
  try {
    for (const statement of setUp) await client.query(statement);
    for (const [what, keyAt] of [
      ['MySQL, rows that bring their keys', (at: number) => at + 1],
      ['MySQL, keyless rows', () => 0],
    ] as const)
      yield await compare(
        { what, against: 'auto-increment' },
        { ours: BATCH },
        inserts('flake', keyAt),
        inserts('serial', keyAt),
      );
  } finally {
    await client.end();
    await server.stop();
  }
}

async function* postgresLines(): AsyncGenerator<Line> {
  const server = await startPostgres();
  const client = new pg.Client(server.url);
  try {
    await client.connect();
    await client.query(`${sqlFunctionsIn('bench')}; CREATE TABLE serial (id bigserial PRIMARY KEY);
      CREATE TABLE flake (id bigint PRIMARY KEY DEFAULT bench.keyflake_snowflake())`);
    const ids = (name: string) => ({
      run: () => client.query(`SELECT count(bench.${name}()) FROM generate_series(1, ${IDS})`),
    });
    yield await compare(
      { what: 'ids in one statement', against: 'the common recipe' },
      { ours: IDS },
      ids('keyflake_snowflake'),
      ids('common_recipe'),
    );
    const inserts = (table: string) => ({
      async run() {
        for (let row = 0; row < ROWS; row++) await client.query(`INSERT INTO ${table} DEFAULT VALUES`);
      },
    });
    yield await compare(
      { what: 'single-row inserts', against: 'bigserial', target: 0.8 },
      { ours: ROWS },
      inserts('flake'),
      inserts('serial'),
    );
  } finally {
    await client.end();
    await server.stop();
  }
}
