// What a new process pays for its first insert behind a slow link, in round trips more than the database's own key.
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import mysql from 'mysql2/promise';
import pg from 'pg';
import { median } from '../cli/bench/median.js';
import { startMongod } from '../cli/bench/servers/mongod.js';
import { startMysqld } from '../cli/bench/servers/mysqld.js';
import { startPostgres } from '../cli/bench/servers/postgres.js';
import type { Line } from './compare.js';

/** Long enough that the process's own work is a small part of a round trip. */
const DELAY_MS = 100;
const RUNS = 3;
const PROGRAM = fileURLToPath(new URL('first-insert.ts', import.meta.url));

const tablesWith = (own: string) =>
  Object.entries({ plain: own, snowflake: 'bigint', ticket: 'bigint' })
    .map(([kind, type]) => `CREATE TABLE first_${kind} (id ${type} PRIMARY KEY, note text)`)
    .join(';');

const DATABASES = {
  PostgreSQL: {
    start: () => startPostgres(),
    against: 'bigserial',
    async prepare(url: string) {
      const pool = new pg.Pool({ connectionString: url });
      await pool.query(tablesWith('bigserial')).finally(() => pool.end());
    },
  },
  MySQL: {
    start: () => startMysqld(),
    against: 'AUTO_INCREMENT',
    async prepare(uri: string) {
      const connection = await mysql.createConnection({ uri, multipleStatements: true });
      await connection.query(tablesWith('bigint AUTO_INCREMENT')).finally(() => connection.end());
    },
  },
  MongoDB: { start: () => startMongod([]), against: 'ObjectId', async prepare() {} },
};

/** A way to the server on which everything that a client sends is late. */
async function slowLinkTo(url: string) {
  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ host: '127.0.0.1', port: Number(new URL(url).port), noDelay: true });
    near.on('data', (data) => setTimeout(() => far.write(data), DELAY_MS));
    near.on('error', () => {}).on('close', () => far.destroy());
    far.on('error', () => {}).pipe(near);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  return { url: Object.assign(new URL(url), { port }).href, close: () => server.close() };
}

async function firstInsertMs(url: string, kind: string): Promise<number> {
  const { stdout } = await promisify(execFile)(process.execPath, ['--import', 'tsx', PROGRAM, url, kind]);
  return Number(stdout);
}

async function medianMs(direct: string, slow: string, kind: string): Promise<number> {
  // The first run of all makes the store.
  await firstInsertMs(direct, kind);
  const times: number[] = [];
  for (let run = 0; run < RUNS; run++) times.push(await firstInsertMs(slow, kind));
  return median(times);
}

export async function* firstKeyLines(): AsyncGenerator<Line> {
  for (const [name, { start, against, prepare }] of Object.entries(DATABASES)) {
    const server = await start();
    const link = await slowLinkTo(server.url);
    try {
      await prepare(server.url);
      const theirs = await medianMs(server.url, link.url, 'plain');
      for (const kind of ['snowflake', 'ticket']) {
        const ours = await medianMs(server.url, link.url, kind);
        const trips = ((ours - theirs) / DELAY_MS).toFixed(1);
        const what = `first ${kind} on ${name}`;
        yield {
          what,
          ours: `${ours.toFixed(0)} ms, ${trips} round trips more`,
          against,
          theirs: `${theirs.toFixed(0)} ms`,
          ratio: theirs / ours,
        };
      }
    } finally {
      link.close();
      await server.stop();
    }
  }
}
