// What Prisma's public columns cost: in reading rows, and in `prisma generate`.
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { PrismaBetterSqlite3 } from '@prisma/adapter-better-sqlite3';
import { createSnowflake } from 'keyflake';
import { keyflake } from 'keyflake/prisma';
import { median } from '../cli/bench/median.js';
import { PrismaClient as PlainClient } from '../test/prisma/generated/plain-sqlite/client/client.js';
import { PrismaClient } from '../test/prisma/generated/public-sqlite/client/client.js';
import { publicColumns } from '../test/prisma/generated/public-sqlite/client/keyflake.js';
import { compare, type Line } from './compare.js';

const ROWS = 1000;
const MODELS = 100;
const ids = createSnowflake({ workerId: 5 }).nextBatch(ROWS);
const FILL = [
  'CREATE TABLE "Line" (id BIGINT PRIMARY KEY, sku TEXT, "orderId" BIGINT)',
  `INSERT INTO "Line" VALUES ${ids.map((id, at) => `(${id}, 'sku ${at}', ${ids[(at * 7) % ROWS]})`)}`,
];

/** In-memory SQLite does its work in this process, so the time is CPU. */
async function readingLine(): Promise<Line> {
  const inMemory = () => ({ adapter: new PrismaBetterSqlite3({ url: ':memory:' }) });
  const [base, plain] = [new PrismaClient(inMemory()), new PlainClient(inMemory())];
  for (const statement of FILL) {
    await base.$executeRawUnsafe(statement);
    await plain.$executeRawUnsafe(statement);
  }
  const publicIds = { secret: randomBytes(32), references: { 'Order.data': false as const } };
  const db = base.$extends(keyflake({ publicColumns, publicIds }));
  return compare(
    { what: '1,000 rows with two public keys through Prisma', against: 'plain Prisma', target: 1 / 1.5 },
    { ours: ROWS, rounds: 151, staysWarm: true },
    { run: async () => await db.line.findMany() },
    { run: async () => await plain.line.findMany() },
  );
}

/** Each model refers to the one before it. */
function modelAt(at: number): string {
  const parent =
    at > 0 ? `parentId Int\nparent M${at - 1} @relation(fields: [parentId], references: [id])` : '';
  const children = at < MODELS - 1 ? `children M${at + 1}[]` : '';
  return `model M${at} {\n/// @keyflake public M${at}\nid Int @id\nname String\n${parent}\n${children}\n}`;
}

function secondsToGenerate(cwd: string, generator: string): number {
  const schema = [
    'generator client {\nprovider = "prisma-client"\noutput = "generated"\n}',
    generator,
    'datasource db {\nprovider = "sqlite"\n}',
    ...Array.from({ length: MODELS }, (_, at) => modelAt(at)),
  ];
  writeFileSync(join(cwd, 'schema.prisma'), schema.join('\n'));
  const start = performance.now();
  execFileSync('node', [resolve('node_modules/prisma/build/index.js'), 'generate'], {
    cwd,
    env: { ...process.env, CHECKPOINT_DISABLE: '1' },
    stdio: 'pipe',
  });
  return (performance.now() - start) / 1000;
}

function generatingLine(): Line {
  const cwd = mkdtempSync(resolve('node_modules/.keyflake-bench-'));
  const generator = `generator keyflake {\nprovider = "node ${resolve('dist/esm/cli/main.js')}"\n}`;
  try {
    const rounds = Array.from({ length: 3 }, () => ({
      ours: secondsToGenerate(cwd, generator),
      theirs: secondsToGenerate(cwd, ''),
    }));
    const [ours, theirs] = [
      median(rounds.map((each) => each.ours)),
      median(rounds.map((each) => each.theirs)),
    ];
    return {
      what: `prisma generate, ${MODELS} models`,
      ours: `${ours.toFixed(1)} s`,
      against: 'no generator',
      theirs: `${theirs.toFixed(1)} s`,
      ratio: theirs / ours,
    };
  } finally {
    rmSync(cwd, { recursive: true });
  }
}

export async function* prismaLines(): AsyncGenerator<Line> {
  yield readingLine();
  yield generatingLine();
}
