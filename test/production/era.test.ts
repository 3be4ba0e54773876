import { createTickets, KeyflakeError } from 'keyflake';
import { memoryStore } from 'keyflake/stores';
import { expect, test, vi } from 'vitest';
import { jumpSize, nextNote } from '../../src/recovery/counter-note.js';
import { currentEra } from '../../src/recovery/era.js';
import { readNote, STORE_NOTE } from '../../src/recovery/notes.js';
import { recoverStore } from '../../src/recovery/recover.js';
import { recordEvents, typed } from '../support/helpers.js';
import { database } from './forgetful.js';

test('a new identity starts one era, after a pause, and only those who see it begin tell of it', async () => {
  const [{ state, link, sleep }, events] = [database(), recordEvents()];
  const [old, newcomer] = [link(), link()];
  expect(await currentEra(old)).toMatchObject({
    losses: 0,
    since: 0,
    previousSince: 0,
    identity: 'server=a',
  });
  expect(sleep).not.toHaveBeenCalled();
  Object.assign(state, { identity: 'server=b', now: 2000 });
  const era = { losses: 1, since: 2000, previousSince: 0, cause: 'identity', identity: 'server=b' };
  for (const each of [newcomer, old, old, link()]) expect(await currentEra(each)).toMatchObject(era);
  expect([sleep.mock.calls.length, events]).toEqual([
    1,
    [0, 1].map(() => ({ type: 'store-forgot', store: old.store.name, cause: 'identity', losses: 1 })),
  ]);
  Object.assign(state, { identity: 'server=c', now: 3000 });
  expect(await currentEra(link())).toMatchObject({ losses: 2, since: 3000, previousSince: 2000 });
});

test('a part of the identity that appears is recorded, and one that cannot be read is no loss', async () => {
  const { state, link } = database();
  const lossesAt = async (identity) =>
    (await currentEra(Object.assign(state, { identity }) && link())).losses;
  expect([
    await lossesAt('server=a'),
    await lossesAt('server=a&table=1'),
    await lossesAt('server=a'),
  ]).toEqual([0, 0, 0]);
  expect((await readNote(link(), STORE_NOTE)).note.identity).toBe('server=a&table=1');
  expect(await lossesAt('server=a&table=2')).toBe(1);
});

const WENT_BACK = { losses: 3, since: 1000, previousSince: 500, cause: 'evidence' };

test.each([
  ['has fewer losses', { losses: 1, since: 100 }, WENT_BACK],
  ['began at another time', { since: 499 }, WENT_BACK],
  ['is the same', {}, { losses: 2, since: 500 }],
  ['has more losses', { losses: 3, since: 600 }, { losses: 3, since: 600 }],
])('a note that %s is judged by the one seen before', async (_, change, expected) => {
  const { link, record } = database();
  const [own, era] = [link(), { losses: 2, since: 500, previousSince: 0, identity: 'server=a&table=1' }];
  await record(era);
  await currentEra(own);
  await record({ ...era, ...change });
  expect(await currentEra(own)).toMatchObject(expected);
});

test('a suspicion counts once, and a store that takes no note is given up on', async () => {
  const { link } = database();
  const suspect = async () => (await currentEra(link(), { losses: 0, cause: 'evidence' })).losses;
  expect([await suspect(), await suspect()]).toEqual([1, 1]);
  const stubborn = database().link();
  const insert = vi.spyOn(stubborn.store, 'insertLease').mockResolvedValue(false);
  await expect(currentEra(stubborn)).rejects.toEqual(typed('STORE_UNAVAILABLE'));
  expect(insert).toHaveBeenCalledTimes(100);
});

test('an account that may not read the note is refused, since it would not see a loss', async () => {
  const link = database().link();
  vi.spyOn(link.store.recovery, 'readLease').mockRejectedValue(new KeyflakeError('STORE_DENIED', 'no'));
  await expect(currentEra(link)).rejects.toEqual(typed('STORE_DENIED'));
});

test('a counter jumps once for a new identity, and past its own grants if it went back unseen', async () => {
  const [{ state, link }, events] = [database(), recordEvents()];
  const tickets = createTickets({ store: link().store, name: 'c', strict: true, jump: 100 });
  await tickets.nextBatch(5);
  state.identity = 'server=b';
  expect([await tickets.next(), await tickets.next()]).toEqual([106n, 107n]);
  state.rows = memoryStore();
  expect(await tickets.next()).toBe(208n);
  expect(
    events
      .filter(({ type }) => type === 'counter-jumped')
      .map(({ counter, from, to }) => [counter, from, to]),
  ).toEqual([
    ['c', '5', '105'],
    ['c', '107', '207'],
  ]);
});

test("recover moves each counter by the user's jump, or by the estimate", async () => {
  const { link } = database();
  await createTickets({ store: link().store, name: 'c', strict: true }).nextBatch(5);
  expect(await recoverStore(link().store, { jump: 10 })).toEqual([{ counter: 'c', from: 5n, to: 16n }]);
  expect(await recoverStore(link().store)).toEqual([{ counter: 'c', from: 16n, to: 5017n }]);
});

const CALM = { losses: 0, since: 0, previousSince: 0 };
const NOTE = { losses: 0, floor: '0', at: 120_000, value: '1000', rate: 700, born: 0, total: 1000 };

test("a counter's note is rewritten when its window ends, or it is raised, and a short window keeps the rate", () => {
  const next = (state, era = CALM) => nextNote(NOTE, era, { reached: 1600n, startAbove: 0n, ...state });
  expect(next({ now: 179_999, startAbove: 1600n })).toBe(NOTE);
  expect(next({ now: 130_000, reached: undefined, startAbove: 1000n })).toBe(NOTE);
  expect(next({ now: 180_000 })).toEqual({ ...NOTE, at: 180_000, value: '1600', rate: 600, total: 1600 });
  expect(next({ now: 240_000 }).rate).toBe(300);
  expect(next({ now: 130_000, startAbove: 1601n })).toMatchObject({ value: '1601', rate: 700 });
  expect(next({ now: 240_000 }, { ...CALM, losses: 2 })).toMatchObject({
    floor: '15600',
    value: '15600',
    rate: 700,
  });
  expect(nextNote(undefined, CALM, { startAbove: 9n, now: 5 })).toEqual({
    losses: 0,
    floor: '0',
    value: '9',
    at: 5,
    rate: 0,
    born: 5,
    total: 0,
  });
});

test('a jump is the largest of its floor, ten windows, and three times the average since the note', () => {
  const size = (note, state) => jumpSize({ ...NOTE, ...note }, { reached: 1000n, now: 120_000, ...state });
  expect([
    size({ rate: 1 }),
    size({}),
    size({}, { reached: 1900n }),
    size({}, { reached: 0n }),
    size({}, { jump: 0n }),
  ]).toEqual([5000n, 7000n, 9000n, 7000n, 0n]);
  expect(size({ born: 60_000, total: 74_000 }, { reached: 2000n, now: 660_000 })).toBe(202_500n);
});
