import { copyFileSync, readdirSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, resolve } from 'node:path';
import Database from 'better-sqlite3';
import { createTickets } from 'keyflake';
import { sqliteStore } from 'keyflake/stores';
import { expect, test } from 'vitest';
import { projectScratchFolder, scratchFolder, storeAt } from '../support/databases.js';
import { recordEvents, succeed, typed } from '../support/helpers.js';

const PRELUDE = `const Database = require('better-sqlite3'), { createTickets } = require('keyflake'), { sqliteStore } = require('keyflake/stores');`;
const script = (body, ...args) => succeed('node', ['--input-type=commonjs', '-e', PRELUDE + body, ...args]);

test('the two files hold every grant, even after an abrupt exit', async () => {
  const [live, backup] = [scratchFolder(), scratchFolder()];
  await script(
    `createTickets({ store: sqliteStore(new Database(process.argv[1])), name: 'c', strict: true })
      .nextBatch(500).then(() => process.reallyExit(0))`,
    join(live, 'app.db'),
  );
  expect(readdirSync(live)).toContain('app.db.keyflake-wal');
  for (const name of ['app.db', 'app.db.keyflake']) copyFileSync(join(live, name), join(backup, name));
  const store = await storeAt(`sqlite:${join(backup, 'app.db')}`);
  expect(await store.recovery.readCounters('c')).toEqual(new Map([['c', 500n]]));
});

test('a side file deleted under a running process is made again, past its grants', async () => {
  const url = `sqlite:${join(scratchFolder(), 'app.db')}`;
  const tickets = createTickets({ store: await storeAt(url), name: 'c', strict: true });
  await tickets.nextBatch(10);
  rmSync(`${url.slice('sqlite:'.length)}.keyflake`);
  const events = recordEvents();
  expect(await tickets.next()).toBe(5011n);
  expect(events).toContainEqual(expect.objectContaining({ type: 'store-forgot' }));
  const other = await script(
    `createTickets({ store: sqliteStore(new Database(process.argv[1])), name: 'c' }).next().then(String).then(console.log)`,
    url.slice('sqlite:'.length),
  );
  expect(other).toBe('5012\n');
});

test('a relative path still leads to the database after the working folder has changed', async () => {
  const [here, there] = [scratchFolder(), scratchFolder()];
  await script(
    `process.chdir(process.argv[1]); const db = new Database('app.db'); process.chdir(process.argv[2]);
     createTickets({ store: sqliteStore(db), name: 'c' }).next()`,
    here,
    there,
  );
  expect([readdirSync(here), readdirSync(there)]).toEqual([expect.arrayContaining(['app.db.keyflake']), []]);
});

test('a database whose file is gone gives a typed error', () => {
  const db = new Database(join(scratchFolder(), 'app.db'));
  rmSync(db.name);
  expect(() => sqliteStore(db)).toThrow(typed('STORE_UNAVAILABLE', /no longer at/));
});

test("TypeORM's nativeBinding reaches the store", async () => {
  const driver = dirname(createRequire(import.meta.url).resolve('better-sqlite3/package.json'));
  const folder = projectScratchFolder();
  // A copy of the driver without its addon, as a bundler leaves it.
  const output = await script(
    `const [driver, folder] = process.argv.slice(1), fs = require('node:fs');
     for (const part of ['lib', 'package.json']) fs.cpSync(driver + '/' + part, folder + '/' + part, { recursive: true });
     new Database().close();
     const nativeBinding = Object.keys(require.cache).find((path) => path.endsWith('.node'));
     const { DataSource, EntitySchema } = require('typeorm'), { keyColumn, withKeys } = require('keyflake/typeorm');
     const Item = new EntitySchema({ name: 'Item', columns: { id: keyColumn('ticket') } });
     new DataSource(withKeys({
       type: 'better-sqlite3', database: folder + '/app.db', entities: [Item], synchronize: true,
       driver: require(folder), nativeBinding,
     })).initialize().then((source) => source.manager.save(Item, {})).then(({ id }) => console.log(id));`,
    driver,
    resolve(folder),
  );
  expect(output).toBe('1\n');
});
