import { PrismaPg } from '@prisma/adapter-pg';
import { createTickets } from 'keyflake';
import { keyColumn } from 'keyflake/typeorm';
import { EntitySchema } from 'typeorm';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { migratedDatabase, openClient } from '../prisma/support.js';
import { describeOn, freshDatabase, sql, storeAt } from '../support/databases.js';
import { expectDistinct, times, typed } from '../support/helpers.js';
import { locate, startPgbouncer } from '../support/servers.js';
import { openDataSource } from '../typeorm/support.js';

const POOL = 3;
const STRICT = { kind: 'ticket', strict: true };

async function pooled(url, size = POOL) {
  const pooler = await startPgbouncer(url, size);
  onTestFinished(() => pooler.stop());
  return pooler.url;
}

/** Each gives a function that runs one transaction: `begun()`, then an insert whose key it returns. */
const CLIENTS = {
  async TypeORM(choice, optionsFor) {
    const url = await freshDatabase('postgres');
    const Item = new EntitySchema({ name: 'Item', columns: { id: keyColumn(choice) } });
    const dataSource = await openDataSource(await pooled(url), [Item], {}, await optionsFor(url));
    return (begun) =>
      dataSource.transaction((manager) => begun().then(async () => (await manager.save(Item, {})).id));
  },
  async Prisma(choice, optionsFor) {
    const url = await migratedDatabase('postgres');
    const { extend } = await openClient(
      'postgres',
      url,
      new PrismaPg({ connectionString: await pooled(url) }),
    );
    const db = extend({ IntegerItem: choice }, await optionsFor(url));
    const insert = async (client) =>
      (await client.integerItem.create({ data: { email: `${Math.random()}` } })).id;
    return (begun) =>
      db.$transaction((client) => begun().then(() => insert(client)), { maxWait: 30_000, timeout: 30_000 });
  },
};

/** Transactions that insert only once they hold every connection of the pooler. */
async function fillThePool(client, choice, optionsFor = () => ({})) {
  const transact = await CLIENTS[client](choice, optionsFor);
  let begun = 0;
  const allBegun = () => vi.waitUntil(() => begun >= POOL, { timeout: 30_000 });
  return Promise.allSettled(times(POOL, () => transact(() => ++begun && allBegun())));
}

const valuesOf = (outcomes) => outcomes.map(({ value, reason }) => value ?? expect.fail(`${reason}`));

describeOn(['postgres'], 'PgBouncer in transaction mode', (kind) => {
  describe.runIf(locate('pgbouncer')).each(Object.keys(CLIENTS))('under %s', (client) => {
    test.each(['snowflake', 'ticket'])('a cold start with its pool full gets %ss', async (choice) => {
      expectDistinct(valuesOf(await fillThePool(client, choice)), POOL);
    });

    test('strict tickets name the pooler, and work by the cure that they name', async () => {
      const outcomes = await fillThePool(client, STRICT, () => ({ lease: { timeoutMs: 1000 } }));
      expect(outcomes.map(({ reason }) => reason)).toContainEqual(
        typed('STORE_TIMEOUT', /PgBouncer.*connects directly/),
      );
      expectDistinct(
        valuesOf(await fillThePool(client, STRICT, async (url) => ({ store: await storeAt(url) }))),
        POOL,
      );
    });
  });

  test.runIf(locate('pgbouncer')).each(['off', 'local'])(
    "each write is durable under synchronous_commit = %s, and the user's sessions keep their settings",
    async (setting) => {
      const direct = await freshDatabase(kind);
      await sql(
        direct,
        `ALTER DATABASE ${new URL(direct).pathname.slice(1)} SET synchronous_commit = ${setting}`,
      );
      const url = await pooled(direct, 1);
      const tickets = createTickets({ store: await storeAt(url), name: 'c', strict: true });
      await tickets.next();
      await sql(
        direct,
        `CREATE TABLE seen (setting TEXT);
         CREATE FUNCTION note() RETURNS TRIGGER LANGUAGE plpgsql AS 'BEGIN INSERT INTO seen VALUES (current_setting(''synchronous_commit'')); RETURN NULL; END';
         CREATE CONSTRAINT TRIGGER at_commit AFTER UPDATE ON keyflake.keyflake_counters INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION note()`,
      );
      await tickets.next();
      expect(await sql(direct, 'TABLE seen')).toEqual([{ setting: 'on' }]);
      expect(
        await sql(
          url,
          "SELECT current_setting('synchronous_commit') AS commit, current_setting('lock_timeout') AS lock",
        ),
      ).toEqual([{ commit: setting, lock: '0' }]);
    },
  );
});
