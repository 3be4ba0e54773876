import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { storeSchema } from 'keyflake/stores';
import { expect, test } from 'vitest';
import { projectScratchFolder } from '../support/databases.js';
import { succeed } from '../support/helpers.js';
import { blocksOf } from './pages.js';

const PAGES = [
  'README.md',
  'CONTRIBUTING.md',
  'CHANGELOG.md',
  ...readdirSync('docs', { recursive: true })
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];
const LIBRARIES = ['typeorm', 'prisma', 'prisma8', 'drizzle', 'kysely', 'mongodb', 'mongoose'].map(
  (name) => `docs/guide/${name}.md`,
);
/** These pages are whole programs, which the slow checks compile and run. */
const PROGRAMS = [...LIBRARIES, 'docs/guide/tutorial.md'];
const read = (path) => readFileSync(path, 'utf8');

/** What a snippet may assume that its reader has. */
const GIVEN = `
  declare const url: string;
  declare const secret: string, text: string;
  declare const store: import('keyflake/stores').KeyStore;
  declare const adapter: import('@prisma/adapter-pg').PrismaPg;
  declare const dataSource: import('typeorm').DataSource;
  declare class Order { id: string; number: string }
  declare const client: import('mongodb').MongoClient;
  declare const prisma: import('./generated/client.js').PrismaClient;
  declare const poolA: import('mysql2').Pool, poolB: import('mysql2/promise').Pool, poolC: typeof poolB;`;

test('every TypeScript snippet compiles against the built package', async () => {
  const folder = projectScratchFolder();
  const snippets = PAGES.filter((page) => !PROGRAMS.includes(page)).flatMap((page) =>
    blocksOf(page)
      .filter(({ language }) => language === 'ts')
      // The recipes import each other, by these names.
      .map(({ file, code }, index) => [file ?? `${basename(page)}-${index}.ts`, code]),
  );
  for (const [name, code] of snippets) writeFileSync(join(folder, name), code);
  writeFileSync(join(folder, 'given.d.ts'), GIVEN);
  writeFileSync(
    join(folder, 'tsconfig.json'),
    JSON.stringify({ extends: resolve('tsconfig.json'), include: ['.'] }),
  );
  cpSync('examples/prisma/generated', join(folder, 'generated'), { recursive: true });
  expect(snippets.length).toBeGreaterThan(15);
  await succeed('npx', ['tsc', '-p', folder]);
});

test.each(PAGES)('the links of %s lead somewhere', (page) => {
  const anchorsOf = (path) =>
    [...read(path).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const broken = [...read(page).matchAll(/\]\((?!http)([^)#]*)#?([^)]*)\)/g)].filter(([, file, anchor]) => {
    const path = file ? join(dirname(page), file) : page;
    return !existsSync(path) || (anchor && !anchorsOf(path).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});

test('every error code is explained, and no other', () => {
  const codes = (text, pattern) => [...text.matchAll(pattern)].map(([, code]) => code);
  expect(codes(read('docs/reference/errors.md'), /^\| `([A-Z_]+)`/gm)).toEqual(
    codes(read('src/errors.ts'), /\| '([A-Z_]+)'/g),
  );
});

test('the stored tables are as documented', () => {
  for (const statement of storeSchema('postgres').slice(0, 2))
    expect(read('docs/reference/formats.md')).toContain(statement);
});

test.each(LIBRARIES)('%s follows the template', (page) => {
  expect(read(page).match(/^## .*/gm)).toEqual(
    ['Install', 'Declare the keys', 'Connect', 'Write and read', 'Ids from outside', 'Limits'].map(
      (title) => `## ${title}`,
    ),
  );
});

test('every source file opens with what it is for', () => {
  const files = ['src', 'adapters', 'cli', 'bench'].flatMap((folder) =>
    readdirSync(folder, { recursive: true }).map((name) => join(folder, name)),
  );
  const opensWithComment = (path) => /^(#!.*\n)?(\/\/|\/\*\*|--) /.test(read(path));
  expect(files.filter((path) => /\.(ts|sql)$/.test(path) && !opensWithComment(path))).toEqual([]);
});

test('the files that the source and CONTRIBUTING.md name are there', async () => {
  const inSource = await succeed('grep', [
    '-rhoE',
    'docs/[a-z0-9/-]+\\.md',
    'src',
    'adapters',
    'cli',
    'examples',
  ]);
  const inGuide = read('CONTRIBUTING.md').match(/(?<=`)(src|adapters|cli|bench|test)\/[\w./-]*(?=`)/g);
  expect([...inSource.trim().split('\n'), ...inGuide].filter((path) => !existsSync(path))).toEqual([]);
});
