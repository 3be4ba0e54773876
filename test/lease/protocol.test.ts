import { memoryStore } from 'keyflake/stores';
import { expect, test, vi } from 'vitest';
import { Lease } from '../../src/lease/lease.js';
import { leaseSettings } from '../../src/lease/settings.js';
import { realRuntime } from '../../src/runtime.js';
import { database } from '../production/forgetful.js';
import { recordEvents, typed } from '../support/helpers.js';

const leaseOn = (store, options, runtime) =>
  new Lease(leaseSettings({ store, ...options }), { ...realRuntime, sleep: async () => {}, ...runtime });

function holder() {
  const { state, link } = database();
  state.now = Date.now();
  const { store } = link();
  return { state, store, lease: leaseOn(store), events: recordEvents() };
}

test('of two layouts that reach an empty namespace together, one wins', async () => {
  const store = memoryStore();
  const outcomes = await Promise.allSettled(
    [0, 0.9].map((pick, epoch) => leaseOn(store, { layout: { epoch } }, { random: () => pick }).extend(0)),
  );
  expect(outcomes.flatMap(({ reason }) => reason ?? [])).toEqual([typed('LAYOUT_MISMATCH')]);
  expect((await store.readLeases('default')).leases.map(({ workerId }) => workerId)).toEqual([0]);
});

test("a clock may differ from the store's by the limit, a millisecond, and the time that the answer took", async () => {
  const skewed = (ms) => {
    const store = memoryStore();
    const { readLeases } = store;
    let elapsed = 500;
    store.readLeases = async (namespace) => {
      elapsed += 10;
      return { ...(await readLeases(namespace)), now: 1e12 };
    };
    return leaseOn(store, { maxClockSkewMs: 100 }, { now: () => 1e12 + ms, elapsed: () => elapsed }).extend(
      0,
    );
  };
  for (const ms of [111, -111]) expect(await skewed(ms)).toHaveProperty('token');
  for (const ms of [112, -112]) await expect(skewed(ms)).rejects.toEqual(typed('CLOCK_SKEW'));
});

test('a renewal reads only its own row, and sees no loss', async () => {
  const { store, lease, events } = holder();
  const first = await lease.extend(0);
  const readAll = vi.spyOn(store, 'readLeases');
  expect([(await lease.extend(0)).token, readAll.mock.calls]).toEqual([first.token, []]);
  expect(events.map(({ type }) => type)).toEqual(['lease-claimed', 'lease-renewed']);
});

test('a row that has gone back is evidence of a loss', async () => {
  const { store, lease } = holder();
  const { workerId, until } = await lease.extend(0);
  const { lease: row } = await store.recovery.readLease({ namespace: 'default', workerId });
  await store.updateLease({ ...row, reservedUntil: until - 1 }, row);
  expect((await lease.extend(0)).losses).toBe(1);
});

test.each(['an old copy', 'no copy'])('a node that has %s of a row yet is no loss', async (what) => {
  const { store, lease } = holder();
  const { workerId, until, token } = await lease.extend(0);
  const { readLease } = store.recovery;
  store.recovery.readLease = async (key) => {
    const reading = await readLease(key);
    if (key.namespace !== 'default' || key.workerId !== workerId) return reading;
    store.recovery.readLease = readLease;
    return {
      ...reading,
      lease: what === 'no copy' ? undefined : { ...reading.lease, reservedUntil: until - 1 },
    };
  };
  expect(await lease.extend(0)).toMatchObject({ losses: 0, token });
});

test.each([
  [-1, true],
  [0, false],
])('a slot whose end is %d ms before a loss is kept: %s', async (ms, isKept) => {
  const { state, store } = holder();
  const lease = leaseOn(store, { maxClockSkewMs: Number.POSITIVE_INFINITY });
  const first = await lease.extend(0);
  Object.assign(state, { identity: 'server=b', now: first.until + ms });
  expect((await lease.extend(0)).token === first.token).toBe(isKept);
});

test('a store that takes no write is given up on, and leaves nothing to release', async () => {
  const store = memoryStore();
  const insert = vi.spyOn(store, 'insertLease').mockResolvedValue(false);
  const lease = leaseOn(store);
  await expect(lease.extend(0)).rejects.toEqual(typed('STORE_UNAVAILABLE'));
  await lease.release(0);
  expect(insert).toHaveBeenCalledTimes(100);
});

test('a lease must last three ticks, and other settings have their types', () => {
  const store = memoryStore();
  for (const bad of [
    { layout: { tickMs: 1000 }, leaseMs: 2999 },
    { maxClockSkewMs: '5' },
    { workerIds: 5 },
    { workerIds: null },
  ])
    expect(() => leaseSettings({ store, ...bad })).toThrow(
      typed('INVALID_OPTION', /leaseMs|maxClockSkewMs|workerIds/),
    );
});
