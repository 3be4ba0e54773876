// Prisma 8, from the packed package. It needs a newer Node than the rest, which is `node24` on the PATH.
import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { expectPrograms, packInto, SECRET, writePage } from '../docs/pages.js';
import { describeOn, freshDatabase, projectScratchFolder, scratchFolder, sql } from '../support/databases.js';
import { CLI, succeed } from '../support/helpers.js';
import { locate } from '../support/servers.js';

const PACKAGES = [
  '@prisma/orm-postgres@8.0',
  '@prisma/orm-toolchain@8.0',
  '@prisma/cli-engine',
  'pg',
  'zod@4',
  '@types/node',
];
if (!locate('node24')) console.warn('SKIPPED Prisma 8: put Node 24 on the PATH, as node24.');

describe.runIf(locate('node24') || process.env.CI)('Prisma 8', () => {
  const root = scratchFolder(afterAll);
  beforeAll(async () => {
    await succeed('npm', ['install', '--no-audit', '--no-fund', await packInto(root), ...PACKAGES], {
      cwd: root,
    });
    // The `prisma` package adds only cloud commands to this.
    writeFileSync(
      join(root, 'prisma.js'),
      "import { runOrmBin } from '@prisma/orm-toolchain/cli'; await runOrmBin();",
    );
  }, 300_000);

  function project(name, url) {
    const cwd = join(root, name);
    mkdirSync(cwd);
    const programs = writePage('docs/guide/prisma8.md', cwd);
    const edit = (file, change) =>
      writeFileSync(join(cwd, file), change(readFileSync(join(cwd, file), 'utf8')));
    edit('prisma.config.ts', (text) => text.replace('prisma/config', '@prisma/cli-engine'));
    const env = { ...process.env, DATABASE_URL: url, DO_NOT_TRACK: '1' };
    const prisma = (...args) => succeed('node24', [join(root, 'prisma.js'), ...args], { cwd, env });
    return { cwd, edit, prisma, programs, options: { cwd, env: { ...env, KEYFLAKE_SECRET: SECRET } } };
  }

  describeOn(['postgres'], 'from the packed package', (kind) => {
    test("its page runs as it stands, and Prisma's commands leave keyflake's tables alone", {
      timeout: 300_000,
    }, async () => {
      const url = await freshDatabase(kind);
      const { prisma, programs, options } = project('page', url);
      await prisma('contract', 'emit');
      await prisma('db', 'update');
      await expectPrograms(programs, 'node24', options);
      await prisma('db', 'update');
      await prisma('db', 'verify', '--strict');
      expect(await sql(url, 'SELECT last_ticket FROM keyflake_gapless')).toEqual([{ last_ticket: '3' }]);
      expect(await sql(url, 'SELECT 1 FROM keyflake.keyflake_leases')).not.toEqual([]);
    });

    test('a database that was used under 7 goes on with its counters and its public ids', {
      timeout: 300_000,
    }, async () => {
      const [url, old] = [await freshDatabase(kind), projectScratchFolder()];
      const { cwd, prisma, options } = project('upgrade', url);
      writePage('docs/guide/prisma.md', old);
      const schema = readFileSync(join(old, 'schema.prisma'), 'utf8');
      writeFileSync(
        join(old, 'schema.prisma'),
        schema.replace('"keyflake"', `"node ${CLI}"`).replace(/\/\/\/ @keyflake ref.*\n.*/, ''),
      );
      const onSeven = (...args) =>
        succeed('node', args, { cwd: old, env: { ...options.env, CHECKPOINT_DISABLE: '1' } });
      for (const args of [['generate'], ['db', 'push']])
        await onSeven(resolve('node_modules/prisma/build/index.js'), ...args);
      const tsx = resolve('node_modules/tsx/dist/cli.mjs');
      await onSeven(tsx, 'seed.ts');
      await sql(url, 'DELETE FROM "Invoice" WHERE number = 3');
      const program = (body) => `import { db } from './db.js'; ${body}; process.exit();`;
      writeFileSync(
        join(old, 'ids.ts'),
        program('console.log(JSON.stringify(await db.invoice.findFirst({ where: { number: 2 } })))'),
      );
      const invoice = JSON.parse(await onSeven(tsx, 'ids.ts'));

      await prisma('contract', 'emit');
      await prisma('db', 'update');
      writeFileSync(
        join(cwd, 'more.ts'),
        program(`const old = await db.orm.public.Invoice.first({ id: '${invoice.id}' });
          console.log(JSON.stringify([old, await db.transaction((tx) => tx.orm.public.Invoice.create({ userId: old.userId }))]))`),
      );
      expect(JSON.parse(await succeed('node24', [tsx, 'more.ts'], options))).toMatchObject([
        invoice,
        { number: 4, userId: invoice.userId },
      ]);
    });

    test('it passes the adapter suite, and its public columns hold', { timeout: 300_000 }, async () => {
      const { cwd, edit, prisma, options } = project('suite', await freshDatabase(kind));
      for (const file of ['contract.prisma', 'suite.js']) cpSync(`test/prisma8/${file}`, join(cwd, file));
      edit('prisma.config.ts', (text) =>
        text.replace("User: 'Int', Invoice: 'BigInt'", "Buyer: 'Int', Order: 'BigInt', Session: 'Uuid'"),
      );
      await prisma('contract', 'emit');
      await prisma('db', 'update');
      expect(await succeed('node24', ['--test', '--test-reporter=tap', 'suite.js'], options)).toMatch(
        /# pass \d\d\n# fail 0/,
      );
    });
  });
});
