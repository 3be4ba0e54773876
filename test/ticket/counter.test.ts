import { createTickets } from 'keyflake';
import { memoryStore } from 'keyflake/stores';
import { expect, test, vi } from 'vitest';
import { nextNote } from '../../src/recovery/counter-note.js';
import { currentEra } from '../../src/recovery/era.js';
import { Counter } from '../../src/ticket/counter.js';
import { sharedTrips } from '../../src/ticket/shared-trips.js';
import { database } from '../production/forgetful.js';
import { recordEvents, recordWarnings, typed } from '../support/helpers.js';

const counterOn = (link, settings) =>
  new Counter({ ...link, name: 'c', startAbove: 0n, max: 2n ** 62n, ...settings });

test("a counter's note is read again when its window ends, and written only if it has changed", async () => {
  const { state, link } = database();
  await counterOn(link()).reserve(1);
  const own = link();
  state.now += 20_000;
  const counter = counterOn({ ...own, runtime: { ...own.runtime, elapsed: () => state.now } });
  const [reads, writes] = [vi.spyOn(own.store.recovery, 'readCounters'), vi.spyOn(own.store, 'updateLease')];
  async function callsAfter(ms) {
    state.now += ms;
    await counter.reserve(1);
    return [reads.mock.calls.length, writes.mock.calls.length];
  }
  expect([await callsAfter(0), await callsAfter(39_999), await callsAfter(1)]).toEqual([
    [1, 0],
    [1, 0],
    [2, 1],
  ]);
});

test("a jump starts from the stored counter, and from the store's present identity", async () => {
  const { state, link } = database();
  const own = link();
  const counter = counterOn(own, { jump: 100n });
  await counter.reserve(1);
  await counterOn(link()).reserve(49);
  const { readLease } = own.store.recovery;
  // The identity changes once more between the reads of the era and of the counter's note.
  own.store.recovery.readLease = (key) => {
    if (key.workerId !== 0) state.identity = 'server=c';
    return readLease(key);
  };
  state.identity = 'server=b';
  expect((await counter.reserve(1)).first).toBe(251n);
});

test('on a store that keeps no notes, a counter that went back jumps past its own grants', async () => {
  const [store, events] = [memoryStore(), recordEvents()];
  const counter = counterOn({ ...database().link(), store });
  await counter.reserve(7);
  store.advanceCounter = memoryStore().advanceCounter;
  expect((await counter.reserve(1)).first).toBe(5008n);
  expect(events).toEqual([{ type: 'counter-jumped', counter: 'c', from: '7', to: '5007' }]);
});

test('a store whose counter always goes back, or that takes no note of it, is given up on', async () => {
  const stuck = Object.assign(memoryStore(), { advanceCounter: async () => 1n });
  const counter = counterOn({ ...database().link(), store: stuck });
  await counter.reserve(1);
  await expect(counter.reserve(1)).rejects.toEqual(typed('STORE_UNAVAILABLE'));
  const own = database().link();
  await currentEra(own);
  own.store.insertLease = async () => false;
  await expect(counterOn(own).reserve(1)).rejects.toEqual(typed('STORE_UNAVAILABLE'));
});

test('a counter with no note jumps after any loss, however long ago', () => {
  const era = { losses: 1, since: 0, previousSince: 0 };
  expect(nextNote(undefined, era, { reached: 5n, startAbove: 0n, now: 1e9 }).floor).toBe('5005');
});

test('strict callers share round trips, one at a time, that ask only for what is still wanted', async () => {
  const asked = [];
  let [next, running] = [1n, 0];
  const tickets = sharedTrips(async (wanted) => {
    asked.push([wanted, ++running]);
    await new Promise(setImmediate);
    running--;
    next += 10n;
    return { first: next, count: Math.min(wanted, 2), step: 1n };
  });
  const early = Promise.all([tickets.nextBatch(2), tickets.next()]);
  await Promise.resolve().then(() => {});
  expect([await tickets.next(), await early]).toEqual([31n, [[11n, 12n], 21n]]);
  expect(asked).toEqual([
    [3, 1],
    [1, 1],
    [1, 1],
  ]);
});

test('a block gives its last tickets without waiting, and the options are checked', async () => {
  const [store, warnings] = [memoryStore(), recordWarnings()];
  const tickets = createTickets({ store, name: 'c', timeoutMs: 1000 });
  await tickets.stock();
  expect([tickets.batchInHand(16).length, warnings]).toEqual([16, []]);
  expect(() => createTickets()).toThrow(typed('INVALID_OPTION'));
});
