// npm start [-- <database URL>]
import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { decodeSnowflake } from 'keyflake';
import type { DataSource } from 'typeorm';
import { Line, Order, openShop, PROCESSES } from './shop.js';

const ORDERS_EACH = 100;

const { values, positionals } = parseArgs({ options: { db: { type: 'string' } }, allowPositionals: true });
const children: ChildProcess[] = [];
let failedInserts = 0;

/** Resolves once the new process has saved its share. It goes on until it is stopped. */
function startProcess(url: string, name: string, behindMs = 0): Promise<ChildProcess> {
  const child = fork(new URL('worker.ts', import.meta.url), [name, `${behindMs}`], {
    env: { ...process.env, KEYFLAKE_DEMO_URL: url },
  });
  children.push(child);
  let saved = 0;
  return new Promise((resolve, reject) => {
    child.on('exit', () => reject(new Error(`Process ${name} ended early.`)));
    child.on('message', (outcome) => {
      if (outcome === 'collision') failedInserts++;
      else if (++saved === ORDERS_EACH) resolve(child);
    });
  });
}

async function stopProcesses(): Promise<void> {
  const running = children.filter((child) => child.connected && !child.killed);
  await Promise.all(running.map((child) => Promise.all([once(child, 'exit'), child.send('stop')])));
}

async function insertOrders(url: string): Promise<void> {
  console.log(`Starting ${PROCESSES} processes, with no worker id given to any.`);
  const began = Date.now();
  const [victim] = await Promise.all(
    Array.from({ length: PROCESSES }, (_, index) => startProcess(url, `p${index + 1}`)),
  );
  victim?.kill('SIGKILL');
  // Far enough back that it lives through the same milliseconds again.
  const behindMs = Math.min(Date.now() - began + 1000, 30_000);
  console.log(`Killed p1. Restarting it with its clock ${(behindMs / 1000).toFixed(1)} s behind.`);
  await startProcess(url, 'p1 restarted', behindMs);
  await sleep(100);
}

async function report({ manager }: DataSource): Promise<void> {
  const orders = await manager.find(Order, { order: { id: 'ASC' } });
  const lines = await manager.find(Line);
  const ids = [...orders, ...lines].map((row) => row.id);
  const collisions = failedInserts + ids.length - new Set(ids).size;
  console.log(`\nrows        ${ids.length} (${orders.length} orders, ${lines.length} lines)`);
  console.log(`workers     ${new Set(ids.map((id) => decodeSnowflake(id).workerId)).size}`);
  console.log(`collisions  ${collisions}\n\nThe last id of p1, and the first of the others:`);
  const samples = [...new Set(orders.map((order) => order.process))].sort();
  for (const name of samples) {
    const { id } = orders.filter((order) => order.process === name).at(name === 'p1' ? -1 : 0) as Order;
    const { time, workerId, sequence } = decodeSnowflake(id);
    console.log(`${name.padEnd(13)} ${id}  ${time.toJSON()}  worker ${workerId}  sequence ${sequence}`);
  }
  if (collisions > 0) process.exitCode = 1;
}

async function demonstrate(url: string): Promise<void> {
  const shop = await openShop(url);
  try {
    await shop.synchronize();
    await insertOrders(url).finally(stopProcesses);
    await report(shop);
  } finally {
    for (const entity of [Line, Order])
      await shop.query(`DROP TABLE IF EXISTS ${shop.getMetadata(entity).tableName}`);
    await shop.destroy();
  }
}

const folder = mkdtempSync(join(tmpdir(), 'keyflake-demo-'));
await demonstrate((values.db ?? positionals[0])?.trim() ?? `sqlite:${join(folder, 'shop.db')}`).finally(() =>
  rmSync(folder, { recursive: true }),
);

console.log('\nWhat the choice of key does to inserts (npm run bench has more):\n');
const short = ['--rows', '60k', '--cache', '1', '--repeats', '1', '--keys', 'snowflake,uuidv7,uuidv4'];
const [code] = await once(
  fork(new URL('../../dist/esm/cli/main.js', import.meta.url), ['bench', ...short], { execArgv: [] }),
  'exit',
);
process.exitCode ||= code;
