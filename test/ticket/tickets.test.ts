import { setImmediate as settle } from 'node:timers/promises';
import { createTickets } from 'keyflake';
import { memoryStore } from 'keyflake/stores';
import { describe, expect, test, vi } from 'vitest';
import { realRuntime } from '../../src/runtime.js';
import { BlockTickets } from '../../src/ticket/blocks.js';
import { createTicketsOn } from '../../src/ticket/tickets.js';
import { expectAscending, times, typed } from '../support/helpers.js';

function watchedStore() {
  const store = memoryStore();
  const writes = vi.spyOn(store, 'advanceCounter');
  return { store, writes, sizes: () => writes.mock.calls.map(([{ count }]) => count) };
}

describe.each([false, true])('strict: %s', (strict) => {
  test('starts above the given key, and ends in an error at the maximum', async () => {
    const tickets = createTickets({
      store: memoryStore(),
      name: 'c',
      strict,
      startAbove: '9007199254740993',
      max: 9007199254741030n,
    });
    for (let ticket = 9007199254740994n; ticket <= 9007199254741030n; ticket++)
      expect(await tickets.next()).toBe(ticket);
    await expect(tickets.next()).rejects.toEqual(typed('COUNTER_EXHAUSTED', /"c".*9007199254741030/));
  });

  test('goes on ascending when the counter is lost', async () => {
    const store = memoryStore();
    const tickets = createTickets({ store, name: 'c', strict });
    const before = await tickets.nextBatch(5);
    Object.assign(store, memoryStore());
    expectAscending([...before, ...(await tickets.nextBatch(500))]);
  });

  test('serves a crowd in few round trips, in the order that it asked', async () => {
    const { store, writes } = watchedStore();
    const tickets = createTickets({ store, name: 'c', strict });
    expectAscending(await Promise.all(times(1000, () => tickets.next())));
    expect(writes.mock.calls.length).toBeLessThan(10);
  });

  test('tells every waiting caller of a failure, then recovers', async () => {
    const { store, writes } = watchedStore();
    const tickets = createTickets({ store, name: 'c', strict });
    writes.mockRejectedValueOnce(new Error('down'));
    const outcomes = await Promise.allSettled([tickets.next(), tickets.nextBatch(2)]);
    expect(outcomes.map((outcome) => outcome.reason)).toEqual(times(2, () => typed('STORE_UNAVAILABLE')));
    expect(await tickets.nextBatch(2)).toEqual([1n, 2n]);
    await expect(tickets.nextBatch(-1)).rejects.toEqual(typed('INVALID_OPTION'));
  });
});

test('a strict caller never joins a round trip that began before it asked', async () => {
  const shared = memoryStore();
  let answer;
  const gate = new Promise((resolve) => {
    answer = resolve;
  });
  const slow = { ...shared, advanceCounter: (advance) => shared.advanceCounter(advance).finally(() => gate) };
  const [here, there] = [slow, shared].map((store) => createTickets({ store, name: 'c', strict: true }));
  const early = here.next();
  await settle();
  const elsewhere = await there.next();
  const late = here.next();
  answer();
  expectAscending([await early, elsewhere, await late]);
});

test('the next block is fetched before this one ends, and its size follows demand', async () => {
  const { store, sizes } = watchedStore();
  let elapsed = 0;
  const tickets = createTicketsOn({ ...realRuntime, elapsed: () => elapsed }, { store, name: 'c' });
  await tickets.nextBatch(8);
  await settle();
  expect(sizes()).toEqual([16, 64]);
  for (let taken = 0; taken < 1000; taken++) await tickets.next();
  expect(sizes()).toEqual([16, 64, 256, 1024, 4096]);
  elapsed += 3_600_000;
  await tickets.nextBatch(3000);
  expect(sizes().at(-1)).toBe(16);
});

test('a block grows fourfold when it goes within a second, shrinks when it lasts over ten, and serves all who wait', async () => {
  const asked = [];
  let [elapsed, isDown] = [0, false];
  async function reserve(count) {
    asked.push(count);
    if (isDown) throw new Error('down');
    return { first: 1n, count, step: 1n };
  }
  const tickets = new BlockTickets(reserve, { elapsed: () => elapsed });
  async function nextBlockAfter(ms) {
    elapsed += ms;
    const before = asked.length;
    while (asked.length === before) await tickets.next();
    await tickets.stock();
    return asked.at(-1);
  }
  const sizes = [];
  for (const ms of [0, 999, 0, 1000, 10_000, 20_000, 1e6]) sizes.push(await nextBlockAfter(ms));
  expect(sizes).toEqual([16, 64, 256, 256, 256, 128, 16]);

  const crowd = new BlockTickets(reserve, { elapsed: () => elapsed++ * 1e6 });
  await crowd.next();
  await crowd.nextBatch(115);
  expect(asked.at(-2)).toBe(100);
  await crowd.stock();
  isDown = true;
  asked.length = 0;
  for (let taken = 0; taken < 16; taken++) await crowd.next();
  expect(asked, 'a failed prefetch is not tried again').toEqual([16]);
});
