// The tests that every store passes, for its author to run.
import assert from 'node:assert/strict';
import { MAX_INT64 } from '../../src/input/integer-id.js';
import type { LeaseOptions } from '../../src/lease/settings.js';
import { leaseSnowflake } from '../../src/snowflake/leased.js';
import type { KeyStore } from '../../src/store/key-store.js';
import { createTickets } from '../../src/ticket/tickets.js';
import { assertAscending, assertDistinct, type DefineTest, times, withCleanUp } from './suite.js';

/** The options of `storeSuite`. */
export interface StoreSuiteOptions {
  /** The `test` or `it` of your runner. */
  test: DefineTest;
  /** That many stores on one new, empty database; where it can be, each with a connection of its own. */
  open(count: number): Promise<KeyStore[]>;
}

const ROW = {
  namespace: 'n',
  workerId: 3,
  reservedUntil: 1_800_000_000_123,
  token: 'a',
  owner: "o'ü😀",
  layout: 'l',
};

interface Fixture {
  store: KeyStore;
  stores: KeyStore[];
  lease: typeof leaseSnowflake;
}

/** Defines the tests that every store must pass. */
export function storeSuite(options: StoreSuiteOptions): void {
  const define = withCleanUp(options?.test);
  const test = (name: string, count: number, body: (fixture: Fixture) => Promise<void>) =>
    define(name, async (cleanUp) => {
      const stores = await options.open(count);
      for (const store of stores) cleanUp(() => store.close());
      const lease = async (settings: LeaseOptions) => {
        const ids = await leaseSnowflake(settings);
        cleanUp(() => ids.close());
        return ids;
      };
      await body({ store: stores[0] as KeyStore, stores, lease });
    });

  test('inserts a row once, and updates it only from the expected bound and token', 1, async ({ store }) => {
    assert.deepEqual(
      [await store.insertLease(ROW), await store.insertLease({ ...ROW, token: 'b' })],
      [true, false],
    );
    const next = { ...ROW, reservedUntil: ROW.reservedUntil + 1, token: 'c' };
    assert.equal(await store.updateLease(next, { ...ROW, token: 'b' }), false);
    assert.equal(await store.updateLease(next, { ...ROW, reservedUntil: 1 }), false);
    assert.deepEqual([await store.updateLease(next, ROW), await store.updateLease(next, ROW)], [true, false]);
    const { leases, now } = await store.readLeases('n');
    assert.deepEqual(leases, [next]);
    assert.ok(Math.abs(now - Date.now()) < 60_000, `its clock reads ${now}`);
  });

  test('keeps names apart, and as text', 1, async ({ store }) => {
    for (const name of [
      'shop',
      ' shop',
      'Shop',
      'shöp',
      "'; DROP TABLE x; -- ? $1 \\",
      '$name',
      'é'.repeat(127),
    ]) {
      assert.deepEqual((await store.readLeases(name)).leases, []);
      assert.equal(await store.insertLease({ ...ROW, namespace: name }), true);
      assert.deepEqual((await store.readLeases(name)).leases, [{ ...ROW, namespace: name }]);
      assert.equal(await store.advanceCounter({ name, count: 1, floor: 0n, max: MAX_INT64 }), 1n);
    }
  });

  test('lets exactly one of many racing writes win', 8, async ({ stores }) => {
    const winners = async (writes: Promise<boolean>[]) => (await Promise.all(writes)).filter(Boolean).length;
    assert.equal(await winners(stores.map((store) => store.insertLease(ROW))), 1);
    assert.equal(
      await winners(stores.map((store, index) => store.updateLease({ ...ROW, token: `t${index}` }, ROW))),
      1,
    );
  });

  test('counts exactly up to 2^63 - 1, and works again after close', 1, async ({ store }) => {
    const advance = (count: number, floor: bigint) =>
      store.advanceCounter({ name: 'c', count, floor, max: MAX_INT64 });
    assert.equal(await advance(3, 2n ** 53n), 2n ** 53n + 3n);
    await store.close();
    assert.equal(await advance(2, 0n), 2n ** 53n + 5n);
    const nearEnd = MAX_INT64 - 2n;
    assert.deepEqual(
      [await advance(3, nearEnd), await advance(2, nearEnd), await advance(1, 0n)],
      [undefined, MAX_INT64, undefined],
    );
  });

  test('with recovery, reads single rows and takes no write under another identity', 1, async ({ store }) => {
    const advance = { name: 'é', count: 2, floor: 2n ** 60n, max: MAX_INT64 };
    assert.deepEqual(
      [await store.insertLease(ROW), await store.advanceCounter(advance)],
      [true, 2n ** 60n + 2n],
    );
    if (!store.recovery) return;
    const { lease, identity } = await store.recovery.readLease(ROW);
    const other = { identity: 'server=another' };
    assert.deepEqual(lease, ROW);
    assert.equal(await store.insertLease({ ...ROW, workerId: 4 }, other), false);
    assert.equal(await store.updateLease({ ...ROW, token: 'b' }, ROW, other), false);
    assert.equal(await store.advanceCounter(advance, other), undefined);
    assert.equal(await store.updateLease({ ...ROW, token: 'b' }, ROW, { identity }), true);
    assert.deepEqual(await store.recovery.readCounters(undefined), new Map([['é', 2n ** 60n + 2n]]));
  });

  test(
    'gives replicas with the same name, started at once, their own worker ids',
    16,
    async ({ store, stores, lease }) => {
      const settings = { owner: 'same-host:1', workerIds: { min: 100, max: 115 } };
      const generators = await Promise.all(stores.map((each) => lease({ store: each, ...settings })));
      assert.deepEqual(
        generators.map((ids) => ids.workerId).sort(),
        times(16, (index) => 100 + index),
      );
      await assert.rejects(lease({ store, ...settings }), {
        code: 'WORKERS_EXHAUSTED',
        message: /All 16 .* frees in \d+ s/,
      });
      await generators[5]?.close();
      assert.equal((await lease({ store, ...settings })).workerId, generators[5]?.workerId);
    },
  );

  test('admits one layout to a namespace, even in a race', 6, async ({ store, stores, lease }) => {
    const outcomes = await Promise.allSettled(
      stores.map((each, epoch) => lease({ store: each, layout: { epoch: 1.6e12 + epoch } })),
    );
    const codes = outcomes.flatMap((outcome) => (outcome.status === 'rejected' ? outcome.reason.code : []));
    assert.deepEqual(
      codes,
      times(5, () => 'LAYOUT_MISMATCH'),
    );
    assert.ok((await lease({ store, layout: 'discord', namespace: 'other' })).next() > 0n);
  });

  test('strict tickets ascend across clients that take turns', 2, async ({ stores }) => {
    const clients = stores.map((store) => createTickets({ store, name: 'c', strict: true }));
    for (let turn = 0; turn < 20; turn++) assert.equal(await clients[turn % 2]?.next(), BigInt(turn + 1));
  });

  test('blocks and strict tickets share a counter without a repeat', 8, async ({ stores }) => {
    const taken = await Promise.all(
      stores.map(async (store, index) => {
        const client = createTickets({ store, name: 'c', strict: index % 2 === 0 });
        const tickets: bigint[] = [];
        for (let round = 0; round < 20; round++)
          tickets.push(...(await client.nextBatch(49)), await client.next());
        return tickets;
      }),
    );
    taken.forEach(assertAscending);
    assertDistinct(taken.flat(), 8000);
  });
}
