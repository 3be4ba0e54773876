import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { adapterSuite as publicSuite } from 'keyflake/testing';
import { expect, onTestFinished, test } from 'vitest';
import { knexWithKeys } from '../../examples/knex.js';
import { BILL_ID, BILLS, bound } from '../gapless/bills.js';
import { adapterSuite, asText, itemTable, SHOP } from '../support/adapter-suite.js';
import { describeOn, freshDatabase, projectScratchFolder, sql, storeAt } from '../support/databases.js';
import { typed } from '../support/helpers.js';

const configOf = (connectionString) => ({
  connection: { connectionString },
  pool: { min: 0, max: 2 },
  acquireConnectionTimeout: 3000,
});

const suiteOptions = (adapter) => ({
  parallelTransactions: true,
  emptyDatabase: () => freshDatabase('postgres'),
  async open(url, id, options) {
    const item = await itemTable(url, id);
    const { db, keys } = adapter(configOf(url), { tables: { [item]: { id } }, ...options });
    const insertWith = (tx) => async (rows) => (await tx(item).insert(rows, 'id')).map((row) => row.id);
    return {
      insert: insertWith(db),
      upsert: (email, name) => db(item).insert({ email, name }).onConflict('email').merge(['name']),
      stored: async () => asText(await db(item).orderBy('email')),
      transaction: (body) => db.transaction((tx) => body(insertWith(tx))),
      keys: { ...keys, next: (count) => keys.next(item, count) },
      client: db,
      close: () => db.destroy(),
    };
  },
  async openBills(url, ticket, options) {
    await sql(url, BILLS[0]);
    const bill = { id: BILL_ID, number: { kind: 'ticket', as: 'number', ...ticket } };
    const { db, keys } = adapter(configOf(url), { tables: { bill }, ...options });
    const writer = (tx) => ({
      insert: async (rows) => tx('bill').insert(rows),
      upsert: async (row) => tx('bill').insert(row).onConflict('note').merge(),
    });
    return {
      ...writer(db),
      stored: async () => db('bill'),
      transaction: (body) => db.transaction((tx) => body(writer(tx))),
      keys: bound(keys, 'bill'),
      close: () => db.destroy(),
    };
  },
});

/** What is forgotten, the lines of the adapter that do it, what they become, and the test that must notice. */
const OMISSIONS = [
  ['that an upsert keeps keys', /if \(merge && !merge.updates\)/, 'if (false)', /sets every column/],
  ['scopes', /\{ key, scope: \[\.\.\.key\.scope\]/, '{ key: { ...key, scope: [] }', /each scope counts/],
  ['where a transaction begins', /transactions\.set\(connection, \{\}\);/, '', /come back after a rollback/],
  ['that an upsert may insert nothing', /mayBeSkipped: .*/, '', /could leave a gap/],
  [
    'public ids',
    /keys: keys\.handle/,
    'keys: { ...keys.handle, toPublic: (_, row) => row }',
    /public ids hide/,
  ],
  ['that the pool may be drained', /connection \?\? /g, '', /hold every connection get strict/],
];

describeOn(['postgres'], 'the Knex example', (kind) => {
  adapterSuite(suiteOptions(knexWithKeys));

  test('a builder gets new keys each time, foreign keys are exact and hidden, and a select is refused', async () => {
    const url = await freshDatabase(kind);
    for (const statement of SHOP) await sql(url, statement);
    const tables = {
      orders: { id: 'snowflake' },
      line: { id: { kind: 'ticket', startAbove: 0 }, order_id: { references: 'orders' } },
    };
    const { db, keys } = knexWithKeys(configOf(url), {
      tables,
      publicIds: { secret: crypto.getRandomValues(new Uint8Array(32)), prefixes: { orders: '', line: '' } },
    });
    onTestFinished(() => db.destroy());
    const insert = db('line').insert({ order_id: ' 9 ' }, '*');
    const lines = [...(await insert), ...(await insert)];
    expect(lines.map(({ id }) => id)).toEqual(['312590077454712840', '312590077454712841']);
    expect(keys.toPublic('line', lines[0]).order_id).toBe(keys.toPublic('orders', '9'));
    await expect(db('line').insert(db('orders').select('id'))).rejects.toEqual(typed('UNSUPPORTED'));
  });

  test.each(OMISSIONS)('the suite fails an adapter that forgets %s', async (_, lines, replacement, name) => {
    const source = readFileSync('examples/knex.ts', 'utf8');
    expect(source).toMatch(lines);
    const file = join(projectScratchFolder(), 'knex.ts');
    writeFileSync(file, source.replace(lines, replacement));
    const tests = [];
    const collect = (title, body) => name.test(title) && tests.push(body);
    publicSuite({ ...suiteOptions((await import(file)).knexWithKeys), test: collect, storeOf: storeAt });
    expect(tests).toHaveLength(1);
    await expect(tests[0]()).rejects.toThrow();
  });
});
