import { ObjectId } from 'bson';
import fc from 'fast-check';
import { decodeObjectId, objectId } from 'keyflake';
import { expect, test } from 'vitest';
import { objectIdState } from '../../src/object-id/generate.js';
import { expectDistinct, times, typed } from '../support/helpers.js';

test('ids are unique, carry the current second, and share one random part', () => {
  const before = Math.floor(Date.now() / 1000) * 1000;
  const ids = times(100_000, () => objectId());
  expectDistinct(ids, 100_000);
  expect(new Set(ids.map((id) => id.slice(8, 18))).size).toBe(1);
  expect(new ObjectId(ids[0]).getTimestamp().getTime()).toBeGreaterThanOrEqual(before);
  expect(new ObjectId(ids.at(-1)).getTimestamp().getTime()).toBeLessThanOrEqual(Date.now());
});

test('the time is unsigned, as bson reads it', () => {
  fc.assert(
    fc.property(fc.integer({ min: 0, max: 2 ** 32 - 1 }), (second) => {
      const id = objectId({ time: second * 1000 });
      expect([new ObjectId(id).getTimestamp(), decodeObjectId(id).time]).toEqual(
        times(2, () => new Date(second * 1000)),
      );
    }),
  );
  expect(() => objectId({ time: 2 ** 32 * 1000 })).toThrow(typed('TIME_EXHAUSTED'));
});

test('the counter wraps to 0', () => {
  objectIdState().counter = 0xfffffe;
  expect(times(3, () => objectId().slice(18))).toEqual(['ffffff', '000000', '000001']);
});

test('a second in which the counter comes full circle is left behind', () => {
  const first = objectId();
  objectIdState().madeInSecond = 0xffffff;
  expect(decodeObjectId(objectId()).time > decodeObjectId(first).time).toBe(true);
});

test('the legacy layout is made and decoded', () => {
  const id = objectId({ layout: 'legacy', machineId: 0xabcdef, processId: 0x1234, time: 0x50000000 * 1000 });
  expect(id).toMatch(/^50000000abcdef1234[0-9a-f]{6}$/);
  expect(decodeObjectId(`ObjectId("${id.toUpperCase()}")`, { layout: 'legacy' })).toMatchObject({
    machineId: 0xabcdef,
    processId: 0x1234,
  });
  expect(decodeObjectId(objectId({ layout: 'legacy' }), { layout: 'legacy' }).processId).toBe(
    process.pid % 0x10000,
  );
  expect(() => decodeObjectId(id.slice(1))).toThrow(typed('INVALID_ID'));
});
