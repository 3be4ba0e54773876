import { expect, test } from 'vitest';
import { nextNote } from '../../src/recovery/counter-note.js';
import { counterNoteKey } from '../../src/recovery/notes.js';

const [MINUTE, DAY] = [60_000, 86_400_000];
const CALM = { losses: 0, since: 0, previousSince: 0 };

/** The jump of a counter that took `perMinute` for 30 days, and was last seen `silentMs` before the loss. */
function jumpAfter(perMinute, silentMs, losses = 1) {
  let [note, now, reached] = [undefined, 0, 0n];
  for (; now <= 30 * DAY; now += MINUTE) {
    note = nextNote(note, CALM, { reached, startAbove: 0n, now });
    reached += BigInt(perMinute);
  }
  now += silentMs;
  return Number(
    BigInt(nextNote(note, { ...CALM, losses, since: now }, { reached, startAbove: 0n, now }).floor) - reached,
  );
}

test('a quiet counter moves by thousands, and a busy one by ten minutes of use', () => {
  expect([jumpAfter(1, 0), jumpAfter(60_000, 0)]).toEqual([5000, 600_000]);
});

test("a day-old backup moves a counter past a day's use", () => {
  expect(jumpAfter(100, DAY) / (100 * 24 * 60)).toBeCloseTo(2.9, 1);
});

test('each loss since the note counts', () => {
  expect(jumpAfter(1, 0, 2)).toBe(10_000);
});

test('a counter made long after a loss starts at 1', () => {
  const era = { ...CALM, losses: 1, since: DAY };
  expect(
    [DAY + MINUTE, 2 * DAY].map((now) => nextNote(undefined, era, { startAbove: 0n, now }).floor),
  ).toEqual(['5000', '0']);
});

test('the longest names get notes of their own that fit the column', () => {
  const keys = ['a', 'b', '😀'].map((last) =>
    counterNoteKey('x'.repeat(255 - Buffer.byteLength(last)) + last),
  );
  expect(new Set(keys.map((key) => JSON.stringify(key))).size).toBe(3);
  expect(Math.max(...keys.map((key) => Buffer.byteLength(key.namespace)))).toBe(255);
});

const NOTE = { losses: 0, floor: '0', at: 0, value: '0', rate: 0, born: 0, total: 0 };
const floorAfter = (note, era, state) =>
  Number(nextNote(note, { ...CALM, losses: 1, ...era }, { startAbove: 0n, now: 1000, ...state }).floor);

test('a rise that no generator has told of is not use', () => {
  expect(floorAfter(NOTE, {}, { reached: 300_000_000n })).toBe(300_005_000);
  expect(floorAfter(NOTE, {}, { reached: 1_000_000n })).toBe(11_000_000);
  const told = nextNote(NOTE, CALM, { reached: 5_000_000n, ownUse: 5_000_000, startAbove: 0n, now: 1 });
  expect(floorAfter(told, {}, { reached: 5_000_000n })).toBe(55_000_000);
});

test('an estimate leaves most of a counter, and a jump that the user chose is kept', () => {
  const busy = { ...NOTE, rate: 200_000_000 };
  const state = { reached: 200_000_000n, max: 1_000_000_000n };
  expect(floorAfter(busy, {}, state)).toBe(300_000_000);
  expect(floorAfter(busy, {}, { ...state, jump: 500_000_000n })).toBe(700_000_000);
});

test('a long history of losses lengthens no jump', () => {
  const since = 100 * DAY;
  const startAfter = (previousSince) =>
    floorAfter(undefined, { losses: 50, since, previousSince }, { now: since });
  expect([startAfter(DAY), startAfter(since - MINUTE)]).toEqual([5000, 10_000]);
  expect(floorAfter(NOTE, { losses: 50 }, { reached: 0n })).toBe(15_000);
});

test('rows that came without their counter are left room for the blocks in hand', () => {
  const gapAbove = (largest) => floorAfter(undefined, {}, { startAbove: BigInt(largest) }) - largest;
  expect([10, 10_000, 1e9].map(gapAbove)).toEqual([5000, 80_000, 2 ** 24]);
});
