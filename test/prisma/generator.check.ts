// The generator, through Prisma's own command and the packed package.
import { readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { expectPrograms, packInto, SECRET, writePage } from '../docs/pages.js';
import { describeOn, freshDatabase, projectScratchFolder } from '../support/databases.js';
import { CLI, run, succeed } from '../support/helpers.js';

const PRISMA = resolve('node_modules/prisma/build/index.js');

describeOn(['postgres'], 'the page on Prisma 7', (kind) => {
  test('runs as it stands, and its comments need no migration', { timeout: 300_000 }, async () => {
    const cwd = projectScratchFolder();
    await succeed('npm', ['install', '--no-audit', '--no-fund', await packInto(cwd)], { cwd });
    const programs = writePage('docs/guide/prisma.md', cwd);
    const PATH = `${cwd}/node_modules/.bin:${process.env.PATH}`;
    const env = { ...process.env, PATH, CHECKPOINT_DISABLE: '1', DATABASE_URL: await freshDatabase(kind) };
    const prisma = (...args) => succeed('node', [PRISMA, ...args], { cwd, env });
    await prisma('generate');
    await prisma('db', 'push');
    await expectPrograms(programs, 'node', { cwd, env: { ...env, KEYFLAKE_SECRET: SECRET } });

    writeFileSync(
      join(cwd, 'plain.prisma'),
      readFileSync(join(cwd, 'schema.prisma'), 'utf8').replace(/\/\/\/.*|generator keyflake \{[^}]*\}/g, ''),
    );
    expect(
      await prisma('migrate', 'diff', '--from-schema', 'plain.prisma', '--to-schema', 'schema.prisma'),
    ).toMatch(/No difference/);
  });
});

const CLIENT = 'generator client {\nprovider = "prisma-client"\noutput = "out"\n}';
const OURS = `generator keyflake {\nprovider = "node ${CLI}"\n}`;
const user = (comment, type = 'Int') => `model User {\n${comment}\nid ${type} @id\n}`;

test.each([
  ['above the client', [OURS, CLIENT, user('')], /Move generator keyflake below it/],
  [
    'beside the old client',
    [CLIENT.replace('client"', 'client-js"'), OURS, user('')],
    /provider = "prisma-client"/,
  ],
  [
    'a comment with no name',
    [CLIENT, OURS, user('/// @keyflake public')],
    /User.id reads "@keyflake public". Write/,
  ],
  ['two slashes', [CLIENT, OURS, user('// @keyflake public User')], /only two slashes/],
  [
    'a name that no key has',
    [CLIENT, OURS, user('/// @keyflake public User\nn Int\n/// @keyflake ref Usr')],
    /nearest is User/,
  ],
  ['a cuid', [CLIENT, OURS, user('/// @keyflake public User', 'String')], /only an Int, a BigInt or a UUID/],
])('%s is refused with the cure', async (_, blocks, cure) => {
  const cwd = projectScratchFolder();
  writeFileSync(
    join(cwd, 'schema.prisma'),
    [...blocks, 'datasource db {\nprovider = "sqlite"\n}'].join('\n'),
  );
  const { stderr } = await run('node', [PRISMA, 'generate'], {
    cwd,
    env: { ...process.env, CHECKPOINT_DISABLE: '1' },
  });
  expect(stderr).toMatch(cure);
});
