// Follows the guide as a reader would, with the packed package. Prisma's pages have checks of their own.
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { freePort } from '../../cli/bench/servers/throwaway-server.js';
import { describeOn, freshDatabase, projectScratchFolder, sql } from '../support/databases.js';
import { start, succeed } from '../support/helpers.js';
import {
  blocksOf,
  expectPrograms,
  expectToCompile,
  packInto,
  SECRET,
  writePage,
  writeTsconfig,
} from './pages.js';

const SLOW = { timeout: 120_000 };

/** The libraries are the project's own, which lie in a folder above. */
async function newProject() {
  const cwd = projectScratchFolder();
  await succeed('npm', ['install', '--no-audit', '--no-fund', await packInto(cwd)], { cwd });
  return cwd;
}

async function follow(library, kind, makeTables = async (_url, _options) => {}) {
  const [cwd, url] = [await newProject(), await freshDatabase(kind)];
  const programs = writePage(`docs/guide/${library}.md`, cwd);
  const options = { cwd, env: { ...process.env, DATABASE_URL: url, KEYFLAKE_SECRET: SECRET } };
  await makeTables(url, options);
  await expectPrograms(programs, 'node', options);
}

describeOn(['postgres'], 'the page runs as it stands', (kind) => {
  test('TypeORM', SLOW, () => follow('typeorm', kind));

  test('Drizzle', SLOW, () =>
    follow('drizzle', kind, (_, options) =>
      succeed(resolve('node_modules/.bin/drizzle-kit'), ['push'], options),
    ),
  );

  test('Kysely', SLOW, () =>
    follow('kysely', kind, (url) =>
      sql(url, blocksOf('docs/guide/kysely.md').find(({ language }) => language === 'sql').code),
    ),
  );
});

describeOn(['mongodb'], 'the page runs as it stands', (kind) => {
  test.each(['mongodb', 'mongoose'])('%s', SLOW, (library) => follow(library, kind));
});

test('the tutorial leads to a URL with a public id', SLOW, async () => {
  const [cwd, port] = [await newProject(), `${await freePort()}`];
  writeTsconfig(cwd);
  const printed = [];
  // The first block installs the packages.
  for (const block of blocksOf('docs/guide/tutorial.md').slice(1)) {
    const code = block.code.replaceAll('3000', port);
    if (block.file) {
      writeFileSync(join(cwd, block.file), code);
      await expectToCompile({ cwd });
    } else if (code.includes('server.ts')) {
      const { child } = start('bash', ['-c', code], { cwd, detached: true });
      onTestFinished(() => void process.kill(-child.pid));
      await once(child.stdout, 'data');
    } else printed.push(await succeed('bash', ['-ec', code], { cwd }));
  }
  const [, firstRow, , answers] = printed;
  expect(firstRow).toMatch(/^\d{18,19}n \{.*workerId/s);
  expect(answers).toMatch(/^\{"id":"ord_[\w-]{22}","item":"coffee"\} 404\n$/);
});
