// Ordinary programs meet no refusal and no surprising gap.
import Database from 'better-sqlite3';
import { drizzle } from 'drizzle-orm/better-sqlite3';
import { sqliteTable, text } from 'drizzle-orm/sqlite-core';
import { keysOf, sqliteKey, withKeys } from 'keyflake/drizzle';
import { describe, expect, onTestFinished, test } from 'vitest';
import { meetingOf } from '../../adapters/testing/bill-suite.js';
import { argumentsOf } from '../drizzle/open.js';
import { run } from '../migrate/support.js';
import { describeOn, freshDatabase, SQL, sql, storeAt } from '../support/databases.js';
import { times } from '../support/helpers.js';
import { locate, startPgbouncer } from '../support/servers.js';
import { accountOn } from './accounts.js';
import { databaseWith, itemsTable, newItems, ORMS, openItems, storedIds } from './items.js';

const upTo = (last) => times(last, (at) => BigInt(at + 1));

describeOn(SQL, 'an innocent program', (kind) => {
  describe.each(ORMS)('through %s', (orm) => {
    test('goes on from its SQL fixtures, and from a table that it makes after ready()', async () => {
      const url = await freshDatabase(kind);
      const items = await openItems(orm, kind, url, 'ticket');
      await items.ready();
      await run(url, `${itemsTable()}; INSERT INTO "IntegerItem" (id) VALUES (1), (2), (3)`);
      await items.insert(newItems(2));
      expect(await storedIds(url)).toEqual(upTo(5));
    });

    test('goes on from a large seed of its own', async () => {
      const url = await databaseWith(kind, itemsTable());
      const seed = await openItems(orm, kind, url, 'ticket');
      await seed.insert([{ id: 2000n, email: 'seeded' }]);
      await seed.close();
      await (await openItems(orm, kind, url, 'ticket')).insert(newItems());
      expect(await storedIds(url)).toEqual([2000n, 2001n]);
    });

    test('writes through a view', async () => {
      const instead = `; CREATE TRIGGER adding INSTEAD OF INSERT ON "IntegerItem" BEGIN INSERT INTO base VALUES (NEW.id, NEW.email, NEW.name); END`;
      const url = await databaseWith(
        kind,
        `${itemsTable(undefined, 'base')}; CREATE VIEW "IntegerItem" AS SELECT * FROM base ${kind === 'sqlite' ? instead : ''}`,
      );
      for (const choice of ['ticket', 'snowflake'])
        await (await openItems(orm, kind, url, choice)).insert(newItems());
      expect(await storedIds(url)).toEqual([1n, expect.any(BigInt)]);
    });

    if (kind === 'sqlite') return;
    test('writes to a partitioned table, which can have no unique index on its key alone', async () => {
      const table = 'CREATE TABLE "IntegerItem" (id BIGINT, email VARCHAR(50), name VARCHAR(50))';
      const partitions = {
        mysql: 'PARTITION BY KEY (email) PARTITIONS 2',
        postgres: 'PARTITION BY LIST (email); CREATE TABLE part PARTITION OF "IntegerItem" DEFAULT',
      }[kind];
      const url = await databaseWith(kind, `${table} ${partitions}`);
      await (await openItems(orm, kind, url, 'ticket')).insert(newItems(2));
      expect(await storedIds(url)).toEqual(upTo(2));
    });

    test('begins with SERIALIZABLE transactions side by side', async () => {
      const url = await databaseWith(kind, `${itemsTable()}; INSERT INTO "IntegerItem" (id) VALUES (1)`);
      const clients = await Promise.all(times(3, () => openItems(orm, kind, url, 'snowflake')));
      const allHaveWritten = meetingOf(3);
      const write = (tx) => tx.insert(newItems()).finally(allHaveWritten);
      await Promise.all(clients.map((items) => items.transaction(write, 'serializable')));
      expect(await storedIds(url)).toHaveLength(4);
    });
  });

  if (kind === 'sqlite') return;
  test.each(['drizzle', 'kysely'])('may only insert, through %s', async (orm) => {
    const url = await databaseWith(kind, itemsTable());
    const store = await storeAt(url);
    const inserter = await accountOn(kind, url);
    await run(url, `GRANT INSERT ON "IntegerItem" TO ${inserter.name}`);
    for (const choice of ['ticket', 'ticket', 'snowflake'])
      await (await openItems(orm, kind, inserter.url, choice, { store })).insert(newItems());
    expect(await storedIds(url)).toEqual([1n, 17n, expect.any(BigInt)]);
  });
});

describeOn(['postgres'], 'an innocent program', (kind) => {
  const storeSchemas = async (url) =>
    (await sql(url, "SELECT schemaname FROM pg_tables WHERE tablename = 'keyflake_leases'")).flatMap(
      Object.values,
    );

  test('may not make a schema, and gets its store beside its tables', async () => {
    const url = await freshDatabase(kind);
    const app = await accountOn(kind, url);
    await sql(url, `GRANT ALL ON SCHEMA public TO ${app.name}`);
    await run(app.url, itemsTable());
    await (await openItems('kysely', kind, app.url, 'ticket')).insert(newItems());
    await (await openItems('kysely', kind, url, 'ticket')).insert(newItems());
    expect([await storeSchemas(url), await storedIds(url)]).toEqual([['public'], [1n, 17n]]);
  });

  test('has one role for migrations, and another that uses their tables by default privileges', async () => {
    const url = await freshDatabase(kind);
    const app = await accountOn(kind, url);
    await sql(
      url,
      `ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT SELECT, INSERT, UPDATE ON TABLES TO ${app.name}; ${itemsTable()}`,
    );
    await (await openItems('typeorm', kind, url, 'snowflake')).ready();
    await (await openItems('typeorm', kind, app.url, 'ticket')).insert(newItems());
    expect([await storeSchemas(url), await storedIds(url)]).toEqual([['keyflake'], [1n]]);
  });

  test('has a policy that reads a setting', async () => {
    const url = await freshDatabase(kind);
    const [app, store] = [await accountOn(kind, url), await storeAt(url)];
    await sql(
      url,
      `${itemsTable()}; GRANT ALL ON "IntegerItem" TO ${app.name}; ALTER TABLE "IntegerItem" ENABLE ROW LEVEL SECURITY;
       CREATE POLICY own ON "IntegerItem" USING (name = current_setting('app.who'))`,
    );
    for (const choice of ['ticket', 'ticket', 'snowflake']) {
      const items = await openItems('kysely', kind, app.url, choice, { store });
      await items.ready();
      await items.transaction(async (tx) => {
        await tx.raw("SET LOCAL app.who = 'kim'");
        await tx.ignore({ ...newItems()[0], name: 'kim' });
      });
    }
    expect(await storedIds(url)).toEqual([1n, 17n, expect.any(BigInt)]);
  });

  test.runIf(locate('pgbouncer')).each(ORMS)(
    'runs behind PgBouncer with one connection, through %s',
    async (orm) => {
      const url = await databaseWith(kind, itemsTable());
      const pooler = await startPgbouncer(url, 1);
      onTestFinished(() => pooler.stop());
      const items = await openItems(orm, kind, pooler.url, 'ticket', { lease: { timeoutMs: 60_000 } });
      await items.transaction(async (tx) => {
        await tx.insert([
          { id: 2n, email: 'seeded' },
          { id: 500n, email: 'far' },
        ]);
        await tx.ignore(newItems()[0]);
      });
      expect(await storedIds(url)).toEqual([2n, 3n, 500n]);
    },
  );
});

test("Drizzle's synchronous calls go on after seeds, beside raw SQL, and in transactions", async () => {
  const item = sqliteTable('item', {
    id: sqliteKey({ kind: 'ticket', as: 'number' }).primaryKey(),
    name: text(),
  });
  const client = new Database().exec('CREATE TABLE item (id INTEGER PRIMARY KEY, name TEXT)');
  const db = withKeys(drizzle(...argumentsOf(client, { item })));
  onTestFinished(() => db.$client.close());
  await keysOf(db).ready();
  const add = (values = {}, on = db) =>
    on.insert(item).values(values).onConflictDoNothing().returning().get().id;
  const ids = [add(), add({ id: 3 }), add()];
  client.exec("INSERT INTO item (name) VALUES ('raw')");
  ids.push(
    db.transaction((tx) => add({}, tx)),
    add({ id: 900 }),
    add(),
  );
  await db.insert(item).values(times(100, (at) => ({ id: 1001 + at })));
  expect([...ids, add()]).toEqual([1, 3, 4, 6, 900, 7, expect.toSatisfy((id) => id > 1100)]);
});
