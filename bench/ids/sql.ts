import pg from 'pg';
import { startPostgres } from '../servers/postgres.js';
import { sqlFunctionsIn } from '../sql-functions.js';
import { compare, type Line } from './compare.js';

const IDS = 50_000;
const ROWS = 500;

/** Keys that PostgreSQL makes, on a throwaway server. */
export async function* sqlLines(): AsyncGenerator<Line> {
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
