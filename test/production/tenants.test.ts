import { PrismaMariaDb } from '@prisma/adapter-mariadb';
import { PrismaPg } from '@prisma/adapter-pg';
import { createSnowflake, decodeSnowflake, leaseSnowflake } from 'keyflake';
import { pkFactory } from 'keyflake/mongodb';
import { keyflake } from 'keyflake/prisma';
import { memoryStore, postgresStore, storeSchema } from 'keyflake/stores';
import { keyColumn } from 'keyflake/typeorm';
import { MongoClient } from 'mongodb';
import pg from 'pg';
import { EntitySchema } from 'typeorm';
import { expect, onTestFinished, test, vi } from 'vitest';
import { migratedDatabase, openClient } from '../prisma/support.js';
import { describeOn, freshDatabase, heldLeases, SQL, sql } from '../support/databases.js';
import { expectDistinct, faultyLink, setClock, times, typed } from '../support/helpers.js';
import { openDataSource } from '../typeorm/support.js';

const ONE_WORKER = { workerIds: { min: 9, max: 9 } };
const entity = (choice, options) =>
  new EntitySchema({ name: 'Item', columns: { id: keyColumn(choice) }, ...options });
const insert = async (dataSource) => (await dataSource.manager.save('Item', {})).id;

test('generators of one process make no id twice, whatever their stores', async () => {
  const leased = await Promise.all(times(12, () => leaseSnowflake({ store: memoryStore(), ...ONE_WORKER })));
  const generators = [...leased, createSnowflake({ workerId: 9 })];
  const ids = times(20, () => generators.flatMap((generator) => generator.nextBatch(500))).flat();
  expectDistinct(ids, 130_000);
  await Promise.all(leased.map((generator) => generator.close()));
});

test('a clock that was years out for one generator does not date the ids of the next', async () => {
  const lease = () => leaseSnowflake({ store: memoryStore(), workerIds: { min: 10, max: 10 } });
  setClock(Date.now() + 1e11);
  (await lease()).next();
  vi.useRealTimers();
  expect(decodeSnowflake((await lease()).next()).time.getTime()).toBeLessThanOrEqual(Date.now());
});

describeOn(['mongodb'], 'one pkFactory for many databases', (kind) => {
  test('repeats no snowflake, even if they all lease the same worker id', async () => {
    const urls = await Promise.all(times(4, () => freshDatabase(kind)));
    const client = new MongoClient(urls[0], { pkFactory: pkFactory('snowflake', { lease: ONE_WORKER }) });
    onTestFinished(() => client.close());
    const tenants = urls.map((url) => client.db(new URL(url).pathname.slice(1)).collection('items'));
    const documents = [];
    for (let round = 0; round < 5; round++) {
      const batches = tenants.map(() => times(2000, () => ({})));
      await Promise.all(tenants.map((items, index) => items.insertMany(batches[index])));
      documents.push(...batches.flat());
    }
    expectDistinct(
      documents.map(({ _id }) => _id),
      40_000,
    );
  });
});

describeOn(['postgres'], 'tenants in schemas', (kind) => {
  test('forty tenants that name one store cost one worker id and one connection', async () => {
    const url = await freshDatabase(kind);
    await sql(url, times(40, (index) => `CREATE SCHEMA t${index}`).join(';'));
    const Outbox = entity('snowflake', { schema: 'public', tableName: 'outbox' });
    await openDataSource(url, [Outbox], { schema: 't0' });

    const link = await faultyLink(url);
    const store = postgresStore(new pg.Pool({ connectionString: link.url }), { schema: 'public' });
    const options = (index) => ({ schema: `t${index}`, synchronize: false, poolSize: 1 });
    const tenants = await Promise.all(
      times(40, (index) => openDataSource(url, [Outbox], options(index), { store })),
    );
    expectDistinct(await Promise.all(tenants.map(insert)), 40);
    expect([(await heldLeases(url)).length, link.accepted]).toEqual([1, 1]);
    await Promise.all(tenants.slice(1).map((tenant) => tenant.destroy()));
    expect(await heldLeases(url)).toHaveLength(1);
    await tenants[0].destroy();
    expect(await heldLeases(url)).toEqual([]);
  });

  test('row-level security cannot make a ticket start below hidden rows', async () => {
    const url = await freshDatabase(kind);
    const user = new URL(url).pathname.slice(1);
    await sql(
      url,
      `CREATE USER ${user} PASSWORD 'pw'; CREATE TABLE item (id BIGINT PRIMARY KEY); ${storeSchema('postgres').join(';')};
       ALTER TABLE item ENABLE ROW LEVEL SECURITY; CREATE POLICY adding ON item FOR INSERT WITH CHECK (true);
       GRANT SELECT, INSERT, UPDATE ON ALL TABLES IN SCHEMA public TO ${user}`,
    );
    onTestFinished(() => sql(url, `DROP OWNED BY ${user}; DROP USER ${user}`));
    const next = async (options) => {
      const Item = entity({ kind: 'ticket', strict: true, ...options });
      return insert(
        await openDataSource(url.replace(/\/\/.*@/, `//${user}:pw@`), [Item], { synchronize: false }),
      );
    };
    expect(await next({ counter: 'of an empty table' })).toBe('1');
    await sql(url, 'INSERT INTO item SELECT generate_series(2, 500)');
    await expect(next()).rejects.toEqual(typed('NOT_SET_UP', /Row-level security.*startAbove/));
    expect([await next({ startAbove: 500 }), await next()]).toEqual(['501', '502']);
  });

  test('a pinned counter carries a table through a rename in a rolling deploy', async () => {
    const url = await freshDatabase(kind);
    const key = { kind: 'ticket', counter: 'item.id' };
    const old = await openDataSource(url, [entity('ticket')]);
    const ids = [await insert(old)];
    await sql(url, 'ALTER TABLE item RENAME TO renamed; CREATE VIEW item AS TABLE renamed');
    const fresh = await openDataSource(url, [entity(key, { tableName: 'renamed' })], { synchronize: false });
    for (let turn = 0; turn < 20; turn++) ids.push(await insert(old), await insert(fresh));
    expectDistinct(ids, 41);
  });
});

describeOn(SQL, 'TypeORM', (kind) => {
  test.each(['snowflake', 'ticket'])(
    'a migration that makes the tables can be followed by an insert (%s)',
    async (choice) => {
      class Tables1700000000000 {
        async up(runner) {
          if (kind !== 'sqlite') for (const statement of storeSchema(kind)) await runner.query(statement);
          await runner.query('CREATE TABLE item (id BIGINT PRIMARY KEY)');
        }
      }
      class Seed1700000000001 {
        up = (runner) => runner.manager.insert('Item', {});
      }
      const options = {
        synchronize: false,
        migrationsRun: true,
        migrations: [Tables1700000000000, Seed1700000000001],
      };
      const dataSource = await openDataSource(await freshDatabase(kind), [entity(choice)], options, {
        lease: { timeoutMs: 5000 },
      });
      expect(await dataSource.manager.count('Item')).toBe(1);
    },
  );

  test('dropping the schema at the start is not taken for a loss', async () => {
    const dataSource = await openDataSource(await freshDatabase(kind), [entity('ticket')], {
      dropSchema: true,
    });
    expect(await insert(dataSource)).toBe('1');
  });

  test('an idle lease is given back, and the next key takes another', async () => {
    const url = await freshDatabase(kind);
    const dataSource = await openDataSource(
      url,
      [entity('snowflake')],
      {},
      { lease: { leaseMs: 3_600_000 } },
    );
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    await insert(dataSource);
    vi.advanceTimersByTime(600_000);
    vi.useRealTimers();
    await expect.poll(() => heldLeases(url)).toEqual([]);
    await insert(dataSource);
    expect(await heldLeases(url)).toHaveLength(1);
  });
});

describeOn(['mysql', 'postgres'], 'Prisma', (kind) => {
  const adapterOn = (url) =>
    kind === 'mysql' ? new PrismaMariaDb(url) : new PrismaPg({ connectionString: url });

  test('a thousand hot reloads cost one worker id and one connection, which end with the base client', async () => {
    const url = await migratedDatabase(kind);
    const link = await faultyLink(url);
    const { base } = await openClient(kind, url);
    let adapter;
    for (let reload = 0; reload < 1000; reload++) {
      if (reload % 100 === 0) adapter = adapterOn(link.url);
      const db = base.$extends(keyflake({ adapter, models: { IntegerItem: 'snowflake' } }));
      await db.integerItem.createMany({ data: [{ email: `${reload}` }] });
    }
    expect(await heldLeases(url)).toHaveLength(1);
    await expect.poll(() => link.open.size).toBe(1);
    await base.$disconnect();
    expect(await heldLeases(url)).toEqual([]);
    await expect.poll(() => link.open.size, { timeout: 10_000 }).toBe(0);
  });

  test('strict tickets with pauses between them keep one connection', async () => {
    const url = await migratedDatabase(kind);
    const link = await faultyLink(url);
    const db = (await openClient(kind, url)).extend(
      { IntegerItem: { kind: 'ticket', strict: true } },
      { adapter: adapterOn(link.url) },
    );
    await db.integerItem.create({ data: { email: 'first' } });
    await expect.poll(() => link.open.size).toBe(1);
    const { accepted } = link;
    for (const email of ['a', 'b']) {
      await new Promise((resolve) => setTimeout(resolve, 600));
      await db.integerItem.create({ data: { email } });
    }
    expect(link.accepted).toBe(accepted);
  });
});
