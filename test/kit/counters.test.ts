import { keysOf } from 'keyflake/kysely';
import { keyedCollection } from 'keyflake/mongodb';
import { memoryStore } from 'keyflake/stores';
import { useTestKeys } from 'keyflake/testing';
import { sql as raw } from 'kysely';
import { MongoClient } from 'mongodb';
import { expect, onTestFinished, test, vi } from 'vitest';
import { BILLS, OPENERS } from '../gapless/bills.js';
import { openKysely } from '../kysely/open.js';
import { describeOn, freshDatabase, SQL, sql } from '../support/databases.js';
import { faultyLink, typed } from '../support/helpers.js';

const GAPLESS = { kind: 'ticket', as: 'number', gapless: true, unique: false };
const SCOPED = [false, true].map((gapless) => ({ scope: 'tenant', gapless, unique: false }));
const IGNORING_CASE = {
  sqlite: ['CREATE TABLE bill (tenant TEXT COLLATE NOCASE, number INTEGER)'],
  mysql: ['CREATE TABLE bill (tenant VARCHAR(40) COLLATE utf8mb4_general_ci, number INTEGER)'],
  postgres: ['CREATE EXTENSION citext', 'CREATE TABLE bill (tenant citext, number INTEGER)'],
};

async function databaseWith(kind, statements) {
  const url = await freshDatabase(kind);
  for (const statement of statements) await sql(url, statement);
  return url;
}

function open(kind, url, tables, options, config) {
  const db = openKysely(kind, url, { tables, ...options }, config);
  onTestFinished(() => db.destroy());
  return db;
}

const insert = (db, rows, table = 'bill') =>
  db.transaction().execute((tx) => tx.insertInto(table).values(rows).execute());
const numbers = async (url, table = 'bill') =>
  (await sql(url, `SELECT number FROM ${table} ORDER BY number`)).map(({ number }) => Number(number));
const of = (...tenants) => tenants.map((tenant) => ({ tenant }));

describeOn(SQL, 'counters', (kind) => {
  test.each([false, true])('one that two tables share starts above both (gapless: %s)', async (gapless) => {
    const url = await databaseWith(kind, [
      ...['bill', 'credit'].map((name) => `CREATE TABLE ${name} (tenant VARCHAR(9), number INTEGER)`),
      'INSERT INTO bill (number) VALUES (1), (4)',
      'INSERT INTO credit (number) VALUES (2), (3), (5)',
    ]);
    const shared = { kind: 'ticket', counter: 'documents', gapless, unique: false };
    await insert(open(kind, url, { 'bill.number': shared, 'credit.number': shared }), of('a'));
    expect(await numbers(url)).toEqual([1, 4, 6]);
  });

  test.each(SCOPED)(
    'two spellings of a new scope are refused, in one batch or at once: %j',
    async (ticket) => {
      const url = await databaseWith(kind, IGNORING_CASE[kind]);
      const [db, other] = [0, 1].map(() => open(kind, url, { 'bill.number': { kind: 'ticket', ...ticket } }));
      const misspelt = typed('INVALID_OPTION', /earlier rows spell/);
      await expect(insert(db, of('Zed', 'zed'))).rejects.toEqual(misspelt);
      if (kind === 'mysql') {
        await expect(insert(db, of('Éa', 'ea'))).rejects.toEqual(misspelt);
        await expect(insert(db, of('pad', 'pad '))).rejects.toEqual(misspelt);
      }
      const outcomes = await Promise.allSettled([
        insert(db, of('Amy')),
        insert(kind === 'sqlite' ? db : other, of('AMY')),
      ]);
      expect(outcomes.flatMap(({ reason }) => reason ?? [])).toEqual([misspelt]);
      expect(await numbers(url)).toEqual([1]);
    },
  );

  test.each(SCOPED)('spellings that the column tells apart are two scopes: %j', async (ticket) => {
    const type = { sqlite: 'TEXT', mysql: 'VARCHAR(9) COLLATE utf8mb4_bin', postgres: 'who' }[kind];
    const url = await databaseWith(kind, [
      ...(kind === 'postgres' ? ["CREATE TYPE who AS ENUM ('Zed', 'zed', 'Amy')"] : []),
      `CREATE TABLE bill (tenant ${type}, number INTEGER)`,
    ]);
    await insert(open(kind, url, { 'bill.number': { kind: 'ticket', ...ticket } }), of('Zed', 'zed', 'Amy'));
    expect(await numbers(url)).toEqual([1, 1, 1]);
  });

  test('a write locks the counters of its scopes in the order of their names', async () => {
    const url = await databaseWith(kind, ['CREATE TABLE bill (tenant INTEGER, number INTEGER)']);
    const moved = [];
    const log = ({ query }) => query.sql.startsWith('UPDATE') && moved.push(query.parameters[1]);
    await insert(
      open(kind, url, { 'bill.number': { ...GAPLESS, scope: 'tenant' } }, {}, { log }),
      of(2, 3, 1, 2),
    );
    expect(moved).toEqual(['1', '2', '3'].map((tenant) => `bill.number["${tenant}"]`));
  });

  if (kind === 'sqlite') return;
  test('the gapless table is made even if the database was away at first', async () => {
    const url = await databaseWith(kind, ['CREATE TABLE bill (tenant INTEGER, number INTEGER)']);
    const link = await faultyLink(url);
    const db = open(kind, link.url, { 'bill.number': GAPLESS });
    link.refusing = true;
    await expect(keysOf(db).ready()).rejects.toThrow();
    link.refusing = false;
    await insert(db, of(1));
    expect(await numbers(url)).toEqual([1]);
  });

  test("the gapless table is made in a tenant's schema, by the write itself", async () => {
    const [url, other] = [await freshDatabase(kind), await freshDatabase(kind)];
    const schema = kind === 'mysql' ? new URL(other).pathname.slice(1) : 'tenant';
    if (kind === 'postgres') await sql(url, 'CREATE SCHEMA tenant');
    await sql(url, `CREATE TABLE ${schema}.bill (tenant INTEGER, number INTEGER)`);
    const db = open(kind, url, { 'bill.number': GAPLESS }).withSchema(schema);
    await Promise.all([insert(db, of(1)), insert(db, of(1))]);
    expect(await numbers(url, `${schema}.bill`)).toEqual([1, 2]);
  });

  test('the gapless table is made once, and an account that cannot make it is told what to run', async () => {
    const url = await databaseWith(kind, ['CREATE TABLE bill (tenant INTEGER, number INTEGER)']);
    const user = new URL(url).pathname.slice(1);
    await sql(url, `CREATE USER ${user} ${kind === 'postgres' ? 'PASSWORD' : 'IDENTIFIED BY'} 'pw'`);
    onTestFinished(() =>
      sql(url, `${kind === 'postgres' ? `DROP OWNED BY ${user};` : ''} DROP USER ${user}`),
    );
    await sql(url, `GRANT SELECT, INSERT, UPDATE ON ${kind === 'mysql' ? `${user}.*` : 'bill'} TO ${user}`);
    const sent = [];
    const log = ({ query }) => void sent.push(query.sql);
    const limited = open(
      kind,
      url.replace(/\/\/.*@/, `//${user}:pw@`),
      { 'bill.number': GAPLESS },
      {},
      { log },
    );
    await expect(insert(limited, of(1))).rejects.toEqual(typed('NOT_SET_UP', /keyflake schema --gapless/));

    await keysOf(open(kind, url, { 'bill.number': GAPLESS })).ready();
    if (kind === 'postgres') await sql(url, `GRANT SELECT, INSERT, UPDATE ON keyflake_gapless TO ${user}`);
    sent.length = 0;
    for (const tenant of [1, 2]) await insert(limited, of(tenant));
    expect(sent.filter((text) => /CREATE TABLE|to_regclass\(\$1/.test(text))).toHaveLength(1);
    expect(await numbers(url)).toEqual([1, 2]);
  });

  test('test keys give a gapless number back with a rollback, but on MySQL, and repeat none', async () => {
    const url = await databaseWith(kind, ['CREATE TABLE bill (tenant INTEGER, number INTEGER)']);
    const db = open(kind, url, { 'bill.number': GAPLESS });
    onTestFinished(useTestKeys(db).restore);
    const undone = db.transaction().execute((tx) =>
      tx
        .insertInto('bill')
        .values(of(1))
        .execute()
        .then(() => Promise.reject(new Error('undo'))),
    );
    await expect(undone).rejects.toThrow('undo');
    await Promise.all([1, 2, 3, 4].map((tenant) => insert(db, of(tenant))));
    expect(await numbers(url)).toEqual(kind === 'mysql' ? [2, 3, 4, 5] : [1, 2, 3, 4]);
  });

  test.runIf(kind === 'mysql')('a transaction that the server has ended gets no gapless number', async () => {
    const url = await databaseWith(kind, ['CREATE TABLE bill (tenant INTEGER, number INTEGER)']);
    const db = open(kind, url, { 'bill.number': GAPLESS });
    const late = db.transaction().execute(async (tx) => {
      await raw`ROLLBACK`.execute(tx);
      await tx.insertInto('bill').values(of(1)).execute();
    });
    await expect(late).rejects.toEqual(typed('UNSUPPORTED', /transaction ended/));
    await insert(db, of(1));
    expect(await numbers(url)).toEqual([1]);
  });

  test('after a failure of the store, transactions leave it alone for a minute', async () => {
    const store = memoryStore();
    const readLeases = vi.spyOn(store, 'readLeases').mockRejectedValue(new Error('down'));
    const db = open(kind, await freshDatabase(kind), { orders: 'snowflake' }, { store });
    const transact = () => db.transaction().execute(async () => {});
    await transact();
    await transact();
    expect(readLeases).toHaveBeenCalledTimes(1);
    vi.spyOn(performance, 'now').mockReturnValue(performance.now() + 60_001);
    await transact();
    expect(readLeases).toHaveBeenCalledTimes(2);
  });
});

describeOn(['postgres'], 'Prisma', (kind) => {
  test('a serialization failure on a gapless counter has the code that retry loops look for', async () => {
    const bills = await OPENERS.prisma(kind, await databaseWith(kind, BILLS), { gapless: true });
    onTestFinished(bills.close);
    const late = bills.transaction(async (tx) => {
      await tx.raw('SELECT 1');
      await bills.transaction((first) => first.insert(of('a')));
      await tx.insert(of('a'));
    }, 'repeatable read');
    await expect(late).rejects.toMatchObject({ code: 'P2034' });
  });
});

describeOn(['mongodb'], 'counters', (kind) => {
  test('one that two collections share starts above both', async () => {
    const client = new MongoClient(await freshDatabase(kind));
    onTestFinished(() => client.close());
    await client.db().collection('credits').insertOne({ _id: 5n });
    const id = { kind: 'ticket', counter: 'documents' };
    const [bills] = await Promise.all(
      ['bills', 'credits'].map((name) => keyedCollection(client.db(), name, { id })),
    );
    expect((await bills.insertOne({})).insertedId).toBe(6n);
  });
});
