import { decodeSnowflake, leaseSnowflake } from 'keyflake';
import { memoryStore } from 'keyflake/stores';
import { expect, test, vi } from 'vitest';
import { expectAscending, expectDistinct, recordEvents, setClock, typed } from '../support/helpers.js';

const ONE_WORKER = { workerIds: { min: 7, max: 7 } };
const down = () => Promise.reject(new Error('down'));
const rowOf = async (store) => (await store.readLeases('default')).leases.find((row) => row.workerId === 7);

test('renews ahead on its timer, and rides out a short outage', async () => {
  vi.useFakeTimers();
  const store = memoryStore();
  const events = recordEvents();
  const ids = await leaseSnowflake({ store });
  const outage = vi.spyOn(store, 'readLeases').mockImplementation(down);
  await vi.advanceTimersByTimeAsync(50_000);
  const during = ids.next();
  outage.mockRestore();
  await vi.advanceTimersByTimeAsync(600_000);
  expectAscending([during, ids.next()]);
  await ids.close();
  expect([...new Set(events.map((event) => event.type))]).toEqual([
    'lease-claimed',
    'lease-error',
    'lease-renewed',
    // Fake timers move the wall clock and not the process's uptime, which is just what a step is.
    'clock-step',
    'lease-released',
  ]);
  expect(vi.getTimerCount()).toBe(0);
});

test('past its range, next throws and nextAsync renews', async () => {
  setClock(Date.now());
  const ids = await leaseSnowflake({ store: memoryStore() });
  vi.setSystemTime(Date.now() + 60_001);
  expect(() => ids.next()).toThrow(typed('LEASE_EXPIRED', /nextAsync/));
  expect(decodeSnowflake(await ids.nextAsync()).time).toEqual(new Date());
  await ids.close();
});

test('a write that was applied but reported as failed grants nothing', async () => {
  setClock(Date.now());
  const store = memoryStore();
  const ids = await leaseSnowflake({ store, ...ONE_WORKER });
  const { updateLease } = store;
  const fault = vi
    .spyOn(store, 'updateLease')
    .mockImplementation((...args) => updateLease(...args).then(down));
  vi.setSystemTime(Date.now() + 60_001);
  await expect(ids.nextAsync()).rejects.toEqual(typed('STORE_UNAVAILABLE', /down/));
  expect(() => ids.next()).toThrow(typed('LEASE_EXPIRED'));
  fault.mockRestore();
  expect(decodeSnowflake(await ids.nextAsync()).workerId).toBe(7);
  await ids.close();
});

test('a sleeper whose slot was taken claims another, and still ascends', async () => {
  setClock(Date.now());
  const store = memoryStore();
  const events = recordEvents();
  const sleeper = await leaseSnowflake({ store, workerIds: { min: 0, max: 1 } });
  const { workerId } = sleeper;
  const before = sleeper.nextBatch(5000);
  vi.setSystemTime(Date.now() + 61_000);
  const thief = await leaseSnowflake({ store, workerIds: { min: workerId, max: workerId } });
  const after = await sleeper.nextBatchAsync(5000);
  expect(sleeper.workerId).toBe(1 - workerId);
  expectAscending([...before, ...after]);
  expectDistinct([...before, ...after, ...thief.nextBatch(5000)], 15_000);
  expect(events).toContainEqual(expect.objectContaining({ type: 'lease-lost', workerId }));
  await Promise.all([sleeper.close(), thief.close()]);
});

test("a late release does not cut into the next owner's range", async () => {
  setClock(Date.now());
  const store = memoryStore();
  const sleeper = await leaseSnowflake({ store, ...ONE_WORKER });
  vi.setSystemTime(Date.now() + 61_000);
  const owner = await leaseSnowflake({ store, ...ONE_WORKER });
  const held = await rowOf(store);
  await sleeper.close();
  expect(await rowOf(store)).toEqual(held);
  await owner.close();
});

test('a release keeps what was used, by this owner and those before', async () => {
  setClock(Date.now());
  const store = memoryStore();
  const made = [];
  for (const count of [50_000, 0, 50_000]) {
    const ids = await leaseSnowflake({ store, ...ONE_WORKER });
    made.push(...ids.nextBatch(count));
    await ids.close();
    expect((await rowOf(store)).reservedUntil).toBe(decodeSnowflake(made.at(-1)).time.getTime());
  }
  expectAscending(made);
});

test('a closed generator makes nothing, even if a renewal was under way', async () => {
  setClock(Date.now());
  const store = memoryStore();
  const ids = await leaseSnowflake({ store, ...ONE_WORKER });
  vi.setSystemTime(Date.now() + 61_000);
  const waiting = ids.nextAsync();
  await Promise.all([ids.close(), ids.close(), expect(waiting).rejects.toEqual(typed('CLOSED'))]);
  expect(() => ids.next()).toThrow(typed('CLOSED'));
  expect((await rowOf(store)).owner).toBe('');
});

test.each([
  { store: {} },
  { workerIds: [1, 2] },
  { workerIds: { min: 5, max: 4 } },
  { leaseMs: 5 },
  { namespace: ' ' },
  { namespace: 'x'.repeat(256) },
  { maxClockSkewMs: -1 },
])('refuses bad options %#', (options) =>
  expect(leaseSnowflake({ store: memoryStore(), ...options })).rejects.toEqual(typed('INVALID_OPTION')),
);
