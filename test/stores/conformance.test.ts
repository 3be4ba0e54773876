import { decodeSnowflake, leaseSnowflake } from 'keyflake';
import { mariadbStore, memoryStore } from 'keyflake/stores';
import { storeSuite } from 'keyflake/testing';
import mariadb from 'mariadb';
import { expect, test } from 'vitest';
import { suiteTest } from '../support/adapter-suite.js';
import { describeOn, freshDatabase, storeAt } from '../support/databases.js';
import { setClock, times, typed } from '../support/helpers.js';

async function storesOn(kind, count) {
  if (kind === 'memory') return Array(count).fill(memoryStore());
  const url = await freshDatabase(kind);
  return Promise.all(times(count, () => storeAt(url)));
}

describeOn(['memory', 'sqlite', 'mysql', 'mariadb', 'postgres', 'mongodb'], 'a store', (kind) => {
  storeSuite({ test: suiteTest, open: (count) => storesOn(kind, count) });

  if (kind === 'memory') return;
  test('refuses a skewed clock unless told not to', async () => {
    const [store] = await storesOn(kind, 1);
    const now = Date.now();
    for (const skew of [-3_600_000, 3_600_000]) {
      setClock(now + skew);
      await expect(leaseSnowflake({ store })).rejects.toEqual(typed('CLOCK_SKEW', /maxClockSkewMs/));
    }
    expect((await store.readLeases('default')).leases).toEqual([]);
    const ids = await leaseSnowflake({ store, maxClockSkewMs: Number.POSITIVE_INFINITY });
    expect(decodeSnowflake(ids.next()).time).toEqual(new Date());
    await ids.close();
  });
});

describeOn(['mariadb'], "a store on the mariadb package's pool", (kind) => {
  async function open(count) {
    const pool = mariadb.createPool((await freshDatabase(kind)).replace('mysql:', 'mariadb:'));
    return Promise.all(times(count, () => mariadbStore(pool))).finally(() => pool.end());
  }
  storeSuite({ test: suiteTest, open });
});

test('the suite fails a store that takes every write', async () => {
  const bodies = [];
  storeSuite({
    test: (_, body) => bodies.push(body),
    open: async (count) => Array(count).fill({ ...memoryStore(), insertLease: async () => true }),
  });
  await expect(bodies[0]()).rejects.toMatchObject({ code: 'ERR_ASSERTION' });
});
