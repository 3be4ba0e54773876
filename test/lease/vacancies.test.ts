import { memoryStore } from 'keyflake/stores';
import { expect, test } from 'vitest';
import { leaseSettings } from '../../src/lease/settings.js';
import { vacancies } from '../../src/lease/vacancies.js';
import { times, typed } from '../support/helpers.js';

const NOW = 10_000_000;
/** How far past the store's clock a grant can end: the lease, the drift and the skew. */
const REACH = 60_000 + 1000 + 60_000;
const CALM = { losses: 0, since: 0, previousSince: 0 };
const LOST = { losses: 1, since: NOW, previousSince: 0 };

function slots(max, rows, era = CALM, options = {}) {
  const settings = leaseSettings({ store: memoryStore(), workerIds: { max }, ...options });
  const byId = new Map(
    rows.map(([workerId, reservedUntil, owner = 'someone']) => [
      workerId,
      { workerId, reservedUntil, owner },
    ]),
  );
  return vacancies(settings, byId, NOW, era);
}
const idsOf = (...args) => slots(...args).map(({ workerId }) => workerId);
const held = (ids, until = NOW + 1) => ids.map((id) => [id, until]);
const evens = (count) => times(count, (at) => 2 * at);
const odds = (count) => times(count, (at) => 2 * at + 1);

test("the era's half goes first, then the other, then an id that was just given back", () => {
  expect(idsOf(3, [[0, NOW, '']])).toEqual([0, 2]);
  expect(idsOf(3, held([0, 2]))).toEqual([1, 3]);
  expect(
    slots(1, [
      [0, NOW + 60_001, ''],
      [1, NOW + 60_000, ''],
    ]),
  ).toEqual([{ workerId: 1, from: NOW + 60_000 }]);
  expect(idsOf(4095, [], CALM, { layout: { workerBits: 12, sequenceBits: 10 } })).toEqual(evens(512));
  expect(idsOf(4095, held(evens(2048)), CALM, { layout: { workerBits: 12, sequenceBits: 10 } })).toEqual(
    odds(512),
  );
});

test('an id that ran out without being given back comes last in its half, for ten leases', () => {
  expect(idsOf(3, [[0, NOW]])).toEqual([2]);
  expect(idsOf(1, [[0, NOW]])).toEqual([0]);
  expect([idsOf(3, [[0, NOW - 599_999]]), idsOf(3, [[0, NOW - 600_000]])]).toEqual([[2], [0, 2]]);
});

test('with none free, the error counts those of the span, and says when the first ends', () => {
  const rows = [
    [0, NOW + 1],
    [1, NOW + 9000],
    [2, NOW + 4500],
    [3, NOW + 1],
  ];
  expect(() => slots(2, rows, CALM, { workerIds: { min: 1, max: 2 } })).toThrow(
    typed('WORKERS_EXHAUSTED', /All 2 .* in 5 s/),
  );
});

test('after a loss, the other half and any id that was not given back are quarantined', () => {
  expect(
    idsOf(
      15,
      [
        [1, NOW - 1],
        [3, NOW - 1, ''],
      ],
      LOST,
    ),
  ).toEqual(odds(8).slice(1));
  expect(slots(15, held(odds(8)), LOST)).toEqual(
    evens(8).map((workerId) => ({ workerId, from: NOW + REACH })),
  );
  expect(slots(15, held(odds(8)), LOST, { maxClockSkewMs: Number.POSITIVE_INFINITY })[0].from).toBe(
    NOW + REACH,
  );
  expect(slots(15, held(odds(8)), LOST, { maxClockSkewMs: 5 })[0].from).toBe(NOW + 61_005);
  expect(slots(0, [[0, NOW]], LOST)).toEqual([{ workerId: 0, from: NOW + REACH }]);
  expect(slots(0, [[0, NOW + REACH + 60_000, '']], LOST)).toEqual([
    { workerId: 0, from: NOW + REACH + 60_000 },
  ]);
});

test('both halves are quarantined if the old one was small or half full, or after a second loss', () => {
  const from = (...args) => slots(...args).map((slot) => slot.from - NOW)[0];
  const free = -NOW;
  expect([
    from(15, [], LOST),
    from(14, [], LOST),
    from(17, [], LOST, { workerIds: { min: 3, max: 17 } }),
  ]).toEqual([free, REACH, REACH]);
  expect([
    from(15, held(evens(3)), LOST),
    from(15, held(evens(4), NOW - REACH + 1), LOST),
    from(15, held(evens(4), NOW - REACH), LOST),
  ]).toEqual([free, REACH, free]);
  expect([
    from(
      15,
      evens(4).map((id) => [id, NOW, '']),
      LOST,
    ),
    from(15, held(odds(4)), LOST),
  ]).toEqual([free, free]);
  const after = (gap) => from(15, [], { losses: 3, since: NOW, previousSince: NOW - gap });
  expect([after(2 * REACH - 1), after(2 * REACH)]).toEqual([2 * REACH, free]);
  expect(idsOf(3, [], LOST)).toEqual([1, 3]);
});
