import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { describeOn, freshDatabase, scratchFolder } from '../support/databases.js';
import { run, succeed } from '../support/helpers.js';

const MINUTES = 60_000;
const packed = scratchFolder(afterAll);
let tarball;

const installed = (name) =>
  `${name}@${JSON.parse(readFileSync(`node_modules/${name}/package.json`, 'utf8')).version}`;

/** A project outside the checkout. */
async function project(source, ...peers) {
  const cwd = scratchFolder();
  writeFileSync(join(cwd, 'package.json'), '{ "type": "module" }');
  // From a git URL npm installs our dev dependencies too. MAKE spares compiling SQLite, which tests nothing of ours.
  await succeed('npm', ['install', source], { cwd, env: { ...process.env, MAKE: 'true' } });
  await succeed('npm', ['install', '--ignore-scripts', ...['@types/node', ...peers].map(installed)], { cwd });
  const addon = 'node_modules/better-sqlite3/build/Release/better_sqlite3.node';
  if (peers.includes('better-sqlite3')) cpSync(addon, join(cwd, addon));
  return cwd;
}

/** Compiles an example against the installed types, and runs it. */
async function runExample(cwd, name, ...args) {
  cpSync(`examples/${name}.ts`, join(cwd, 'main.ts'));
  const flags = [
    '--strict',
    '--module',
    'nodenext',
    '--target',
    'es2022',
    '--types',
    'node',
    '--experimentalDecorators',
    '--skipLibCheck',
  ];
  await succeed(resolve('node_modules/.bin/tsc'), [...flags, 'main.ts'], { cwd });
  return succeed('node', ['main.js', ...args], { cwd });
}

beforeAll(async () => {
  // A build would pull dist from under the other checks.
  const output = await succeed('npm', ['pack', '--silent', '--ignore-scripts', '--pack-destination', packed]);
  tarball = join(packed, output.trim().split('\n').at(-1));
});

test('publint and Are the Types Wrong find nothing', async () => {
  await succeed('npx', ['publint', '--strict', tarball]);
  await succeed('npx', ['attw', tarball]);
});

test('installed, it is under 3 MB, has its notices, and no version of a peer stands in its way', async () => {
  const cwd = scratchFolder();
  const { peerDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
  const versions = ['0.0.1', '999.0.0', '1.0.0-beta.1'];
  // npm judges a peer by its version alone.
  const peers = Object.keys(peerDependencies).map((name, at) => {
    mkdirSync(join(cwd, `peer${at}`));
    writeFileSync(join(cwd, `peer${at}/package.json`), JSON.stringify({ name, version: versions[at % 3] }));
    return [name, `file:peer${at}`];
  });
  writeFileSync(join(cwd, 'package.json'), JSON.stringify({ dependencies: Object.fromEntries(peers) }));
  await succeed('npm', ['install', '--strict-peer-deps', tarball], { cwd });
  expect(
    Number.parseInt(await succeed('du', ['-sk', '--apparent-size', 'node_modules'], { cwd }), 10),
  ).toBeLessThan(3000);
  expect(readFileSync(join(cwd, 'node_modules/keyflake/dist/NOTICES.txt'), 'utf8')).toMatch(
    /Paul Miller.*Chart\.js.*commander/s,
  );
});

test.each([
  ['npm pack', () => tarball],
  ['a git URL', () => `git+file://${resolve('.')}`],
])(
  'installed from %s with only TypeORM, it runs the example and the command',
  { timeout: 20 * MINUTES },
  async (_, source) => {
    const cwd = await project(source(), 'typeorm', 'better-sqlite3');
    const keyflake = (...args) => run(join(cwd, 'node_modules/.bin/keyflake'), args, { cwd });
    expect(
      ['mongodb', 'mongoose', '@prisma', 'pg', 'mysql2'].filter((name) =>
        existsSync(join(cwd, 'node_modules', name)),
      ),
    ).toEqual([]);
    expect(await runExample(cwd, 'typeorm')).toMatch(/"id":"\d{18,19}"/);

    writeFileSync(
      join(cwd, 'required.cjs'),
      `const { DataSource, EntitySchema } = require('typeorm');
     const { keyColumn, withKeys } = require('keyflake/typeorm');
     const Item = new EntitySchema({ name: 'Item', columns: { id: keyColumn('ticket') } });
     new DataSource(withKeys({ type: 'better-sqlite3', database: ':memory:', entities: [Item], synchronize: true }))
       .initialize().then(({ manager }) => manager.save(Item, {})).then(console.log);`,
    );
    expect(await succeed('node', ['required.cjs'], { cwd })).toBe("{ id: '1' }\n");

    expect((await keyflake('leases', '--db', 'sqlite:shop.db')).stdout).toMatch(/released/);
    expect(
      (await keyflake('bench', '--rows', '1000', '--repeats', '1', '--html', 'report.html')).stdout,
    ).toMatch(/uuidv4/);
    expect(existsSync(join(cwd, 'report.html'))).toBe(true);
    for (const [scheme, driver] of Object.entries({ mysql: 'mysql2', postgres: 'pg', mongodb: 'mongodb' })) {
      expect(await keyflake('new', 'ticket', '--db', `${scheme}://localhost/never-connected`)).toMatchObject({
        code: 1,
        stderr: expect.stringContaining(`npm install ${driver}`),
      });
    }
  },
);

test.each([
  ['drizzle', 'drizzle-orm'],
  ['kysely', 'kysely'],
])('installed with only %s, it runs that example', { timeout: 5 * MINUTES }, async (name, peer) => {
  const cwd = await project(tarball, peer, 'better-sqlite3', '@types/better-sqlite3');
  expect(await runExample(cwd, name)).toMatch(/\d{18,19}/);
});

describeOn(['mongodb'], 'installed from npm pack', (kind) => {
  test.each(['mongodb', 'mongoose'])(
    'with only %s, it runs that example',
    { timeout: 5 * MINUTES },
    async (name) => {
      expect(await runExample(await project(tarball, name), name, await freshDatabase(kind))).toMatch(
        /\d{18,19}/,
      );
    },
  );
});
