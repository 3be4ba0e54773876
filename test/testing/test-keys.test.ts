import { readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { decodeObjectId, decodeSnowflake, decodeUuid } from 'keyflake';
import { keyflake } from 'keyflake/mongoose';
import { useTestKeys } from 'keyflake/testing';
import { keyColumn } from 'keyflake/typeorm';
import mongoose from 'mongoose';
import { EntitySchema } from 'typeorm';
import { expect, onTestFinished, test, vi } from 'vitest';
import { describeOn, freshDatabase, projectScratchFolder, sql } from '../support/databases.js';
import { succeed } from '../support/helpers.js';
import { openDataSource } from '../typeorm/support.js';

const KINDS = ['snowflake', 'ticket', 'uuidv7', 'uuidv4', 'uuidv6', 'uuidv1', 'objectid'];
const everyKind = () =>
  new EntitySchema({
    name: 'Item',
    columns: Object.fromEntries(
      KINDS.map((kind) => [
        kind,
        keyColumn(kind, { primary: kind === 'snowflake', unique: kind === 'ticket' }),
      ]),
    ),
  });

function testKeys(client) {
  const keys = useTestKeys(client);
  onTestFinished(keys.restore);
  return keys;
}

test('every kind is predictable and valid, under a faked date and fake timers', async () => {
  const dataSource = await openDataSource(await freshDatabase('sqlite'), [everyKind()]);
  testKeys(dataSource);
  vi.useFakeTimers({ now: new Date('1999-01-01') });
  const [item] = await dataSource.manager.save('Item', [{}, {}]);
  await vi.runAllTimersAsync();
  // Users' snapshots hold these.
  expect(item).toMatchInlineSnapshot(`
    {
      "objectid": "6955b9003da33dcc00000001",
      "snowflake": "794354201401364825",
      "ticket": "1",
      "uuidv1": "d0c3e710-e6a4-11f0-8000-0000d2ddc712",
      "uuidv4": "744d9365-0000-4000-8000-000000000001",
      "uuidv6": "1f0e6a4d-0c3e-6710-8000-00008b56ef14",
      "uuidv7": "019b76da-a801-7000-8000-00005211ec64",
    }
  `);
  const times = [
    decodeSnowflake(item.snowflake),
    decodeUuid(item.uuidv7),
    decodeUuid(item.uuidv6),
    decodeObjectId(item.objectid),
  ];
  expect(times.map(({ time }) => time.toJSON().slice(0, 19))).toEqual(Array(4).fill('2026-01-01T00:00:00'));
});

describeOn(['postgres'], 'test keys', (kind) => {
  test('make no table, start above stored tickets, and leave other clients alone', async () => {
    const url = await freshDatabase(kind);
    const [tested, other] = [
      await openDataSource(url, [everyKind()]),
      await openDataSource(url, [everyKind()]),
    ];
    testKeys(tested);
    await tested.manager.save('Item', { ticket: 41 });
    expect((await tested.manager.save('Item', {})).ticket).toBe('42');
    expect(await sql(url, "SELECT 1 FROM pg_tables WHERE tablename LIKE 'keyflake%'")).toEqual([]);
    expect(decodeSnowflake((await other.manager.save('Item', {})).snowflake).time.getTime()).toBeGreaterThan(
      Date.now() - 60_000,
    );
  });
});

test('a Mongoose document has its test key with no connection', () => {
  const instance = new mongoose.Mongoose();
  const keys = testKeys(instance);
  const Item = instance.model('Item', new mongoose.Schema({}).plugin(keyflake, { id: 'snowflake' }));
  const { _id } = new Item();
  keys.reset();
  expect([typeof _id, new Item()._id]).toEqual(['bigint', _id]);
});

test("a snapshot is stable under Jest, whose runner also takes the store's suite", async () => {
  const folder = projectScratchFolder();
  writeFileSync(
    join(folder, 'keys.test.cjs'),
    `const { DataSource, EntitySchema } = require('typeorm');
    const { keyColumn, withKeys } = require('keyflake/typeorm');
    const { memoryStore } = require('keyflake/stores');
    const { storeSuite, useTestKeys } = require('keyflake/testing');
    storeSuite({ test, open: async (count) => Array(count).fill(memoryStore()) });
    test('keys', async () => {
      const columns = { id: keyColumn('snowflake'), code: keyColumn('uuidv7', { primary: false }) };
      const entities = [new EntitySchema({ name: 'Item', columns })];
      const source = await new DataSource(withKeys({ type: 'better-sqlite3', database: ':memory:', entities, synchronize: true })).initialize();
      useTestKeys();
      jest.useFakeTimers({ now: Math.random() * 1e12 });
      expect(await source.manager.save('Item', [{}, {}])).toMatchSnapshot();
      await jest.runAllTimersAsync();
    });`,
  );
  const config = {
    rootDir: folder,
    transform: {},
    testMatch: ['**/*.test.cjs'],
    moduleNameMapper: { '^keyflake/(.*)': `${resolve('dist/cjs/adapters')}/$1` },
  };
  const jest = (...args) => succeed('npx', ['jest', '--config', JSON.stringify(config), ...args]);
  await jest('--updateSnapshot');
  await jest('--ci');
  expect(readFileSync(join(folder, '__snapshots__/keys.test.cjs.snap'), 'utf8')).toMatch(/"id": "\d{18}"/);
});
