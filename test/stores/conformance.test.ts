import { createTickets, decodeSnowflake, leaseSnowflake } from 'keyflake';
import { memoryStore } from 'keyflake/stores';
import { expect, onTestFinished, test } from 'vitest';
import { describeOn, freshDatabase, storeAt } from '../support/databases.js';
import { expectAscending, expectDistinct, setClock, times, typed } from '../support/helpers.js';

const MAX = 2n ** 63n - 1n;
const ROW = {
  namespace: 'n',
  workerId: 3,
  reservedUntil: 1_800_000_000_123,
  token: 'a',
  owner: "o'ü😀",
  layout: 'l',
};

/** Stores that share one empty database, each with a connection of its own. */
async function storesOn(kind, count) {
  if (kind === 'memory') return Array(count).fill(memoryStore());
  const url = await freshDatabase(kind);
  return Promise.all(times(count, () => storeAt(url)));
}

async function lease(options) {
  const ids = await leaseSnowflake(options);
  onTestFinished(() => ids.close());
  return ids;
}

describeOn(['memory', 'sqlite', 'mysql', 'mariadb', 'postgres', 'mongodb'], 'a store', (kind) => {
  test('inserts a row once, and updates it only from the expected bound and token', async () => {
    const [store] = await storesOn(kind, 1);
    expect([await store.insertLease(ROW), await store.insertLease({ ...ROW, token: 'b' })]).toEqual([
      true,
      false,
    ]);
    const next = { ...ROW, reservedUntil: ROW.reservedUntil + 1, token: 'c' };
    expect(await store.updateLease(next, { ...ROW, token: 'b' })).toBe(false);
    expect(await store.updateLease(next, { ...ROW, reservedUntil: 1 })).toBe(false);
    expect([await store.updateLease(next, ROW), await store.updateLease(next, ROW)]).toEqual([true, false]);
    expect(await store.readLeases('n')).toEqual({ leases: [next], now: expect.closeTo(Date.now(), -5) });
  });

  test('keeps names apart, and as text', async () => {
    const [store] = await storesOn(kind, 1);
    for (const name of ['shop', 'Shop', 'shöp', "'; DROP TABLE x; -- ? $1 \\", '$name', 'é'.repeat(127)]) {
      expect((await store.readLeases(name)).leases).toEqual([]);
      expect(await store.insertLease({ ...ROW, namespace: name })).toBe(true);
      expect((await store.readLeases(name)).leases).toEqual([{ ...ROW, namespace: name }]);
      expect(await store.advanceCounter({ name, count: 1, floor: 0n, max: MAX })).toBe(1n);
    }
  });

  test('lets exactly one of many racing writes win', async () => {
    const stores = await storesOn(kind, 8);
    expect((await Promise.all(stores.map((store) => store.insertLease(ROW)))).filter(Boolean)).toHaveLength(
      1,
    );
    const updates = stores.map((store, index) => store.updateLease({ ...ROW, token: `t${index}` }, ROW));
    expect((await Promise.all(updates)).filter(Boolean)).toHaveLength(1);
  });

  test('counts exactly up to 2^63 - 1, and works again after close', async () => {
    const [store] = await storesOn(kind, 1);
    const advance = (count, floor) => store.advanceCounter({ name: 'c', count, floor, max: MAX });
    expect(await advance(3, 2n ** 53n)).toBe(2n ** 53n + 3n);
    await store.close();
    expect(await advance(2, 0n)).toBe(2n ** 53n + 5n);
    expect([await advance(3, MAX - 2n), await advance(2, MAX - 2n), await advance(1, 0n)]).toEqual([
      undefined,
      MAX,
      undefined,
    ]);
  });

  test('gives replicas with the same name, started at once, their own worker ids', async () => {
    const stores = await storesOn(kind, 16);
    const options = { owner: 'same-host:1', workerIds: { min: 100, max: 115 } };
    const generators = await Promise.all(stores.map((store) => lease({ store, ...options })));
    expect(generators.map((ids) => ids.workerId).sort()).toEqual(times(16, (index) => 100 + index));
    expectDistinct(
      generators.flatMap((ids) => ids.nextBatch(2000)),
      32_000,
    );

    await expect(lease({ store: stores[0], ...options })).rejects.toEqual(
      typed('WORKERS_EXHAUSTED', /All 16 .* frees in \d+ s/),
    );
    await generators[5].close();
    expect((await lease({ store: stores[0], ...options })).workerId).toBe(generators[5].workerId);
  });

  test('admits one layout to a namespace, even in a race', async () => {
    const stores = await storesOn(kind, 6);
    const outcomes = await Promise.allSettled(
      stores.map((store, epoch) => lease({ store, layout: { epoch: 1.6e12 + epoch } })),
    );
    expect(outcomes.flatMap((outcome) => outcome.reason ?? [])).toEqual(
      times(5, () => typed('LAYOUT_MISMATCH')),
    );
    expect((await lease({ store: stores[0], layout: 'discord', namespace: 'other' })).next()).toBeGreaterThan(
      0n,
    );
  });

  if (kind !== 'memory') {
    test('refuses a skewed clock unless told not to', async () => {
      const [store] = await storesOn(kind, 1);
      const now = Date.now();
      for (const skew of [-3_600_000, 3_600_000]) {
        setClock(now + skew);
        await expect(lease({ store })).rejects.toEqual(typed('CLOCK_SKEW', /maxClockSkewMs/));
      }
      expect((await store.readLeases('default')).leases).toEqual([]);
      expect(
        decodeSnowflake((await lease({ store, maxClockSkewMs: Number.POSITIVE_INFINITY })).next()).time,
      ).toEqual(new Date());
    });
  }

  test('strict tickets ascend across clients that take turns', async () => {
    const clients = (await storesOn(kind, 2)).map((store) =>
      createTickets({ store, name: 'c', strict: true }),
    );
    const tickets = [];
    for (let turn = 0; turn < 20; turn++) tickets.push(await clients[turn % 2].next());
    expect(tickets).toEqual(times(20, (index) => BigInt(index + 1)));
  });

  test('blocks and strict tickets share a counter without a repeat', async () => {
    const clients = (await storesOn(kind, 8)).map((store, index) =>
      createTickets({ store, name: 'c', strict: index % 2 === 0 }),
    );
    const taken = await Promise.all(
      clients.map(async (client) => {
        const tickets = [];
        for (let round = 0; round < 20; round++)
          tickets.push(...(await client.nextBatch(49)), await client.next());
        return tickets;
      }),
    );
    taken.forEach(expectAscending);
    expectDistinct(taken.flat(), 8000);
  });
});
