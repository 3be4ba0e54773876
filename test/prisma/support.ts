import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { keyflake } from 'keyflake/prisma';
import { onTestFinished } from 'vitest';
import { freshDatabase, projectScratchFolder } from '../support/databases.js';
import { succeed } from '../support/helpers.js';
import { sqlScript } from '../support/statement.js';

import { ADAPTERS } from './adapters.js';

export async function openClient(kind, url, adapter = ADAPTERS[kind](url)) {
  const { PrismaClient } = await import(`./generated/${kind}/client/client.ts`);
  const base = new PrismaClient({ adapter });
  onTestFinished(() => base.$disconnect());
  function extend(models, options = {}, client = base) {
    const db = client.$extends(keyflake({ adapter, models, ...options }));
    onTestFinished(() => db.$disconnect());
    return db;
  }
  return { base, extend };
}

/** Runs the real Prisma command in a project with the given config. */
export function prismaProject(
  kind,
  url,
  config = 'export default { datasource: { url: process.env.DATABASE_URL } };',
) {
  const cwd = projectScratchFolder();
  copyFileSync(`test/prisma/generated/${kind}/schema.prisma`, join(cwd, 'schema.prisma'));
  writeFileSync(join(cwd, 'prisma.config.ts'), config);
  const env = { ...process.env, CHECKPOINT_DISABLE: '1', DATABASE_URL: url.replace('sqlite:', 'file:') };
  return (...args) => succeed('node', [resolve('node_modules/prisma/build/index.js'), ...args], { cwd, env });
}

/** A database with the test schema, made from Prisma's own DDL. */
export async function migratedDatabase(kind) {
  const url = await freshDatabase(kind);
  await sqlScript(url, readFileSync(`test/prisma/generated/${kind}/schema.sql`, 'utf8'));
  return url;
}

/** A client of public.prisma with no extension, on a new database. The `plain` one was made without keyflake's generator. */
export async function openPublic(kind, variant = 'public') {
  const url = await freshDatabase(kind);
  await sqlScript(url, readFileSync(`test/prisma/generated/public-${kind}/schema.sql`, 'utf8'));
  const folder = resolve(`test/prisma/generated/${variant}-${kind}/client`);
  const { PrismaClient } = await import(`${folder}/client.ts`);
  const { publicColumns } = variant === 'public' ? await import(`${folder}/keyflake.ts`) : {};
  const adapter = ADAPTERS[kind](url);
  const base = new PrismaClient({ adapter });
  onTestFinished(() => base.$disconnect());
  return { url, adapter, base, publicColumns };
}
