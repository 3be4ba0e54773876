import fc from 'fast-check';
import { createSnowflake, decodeSnowflake, encodeSnowflake, leaseSnowflake, snowflakeRange } from 'keyflake';
import { memoryStore } from 'keyflake/stores';
import { expect, test } from 'vitest';
import { expectAscending, keyflake, setClock, typed } from '../support/helpers.js';

const striped = { layout: 'striped' };
const EPOCH = Date.UTC(2020, 0, 1);
const STRIPE_MS = 2 ** 18;
const parts = fc.record({
  time: fc.integer({ min: EPOCH, max: EPOCH + 2 ** 41 - 1 }).map((ms) => new Date(ms)),
  workerId: fc.nat(1023),
  sequence: fc.nat(4095),
});

test('the bits are stripe, worker id, time in the stripe, and sequence', async () => {
  const id = (3n << 40n) | (5n << 30n) | (7n << 12n) | 9n;
  const time = new Date(EPOCH + 3 * STRIPE_MS + 7);
  expect(encodeSnowflake({ time, workerId: 5, sequence: 9 }, striped)).toBe(id);
  const { stdout } = await keyflake(['inspect', `${id}`, '--layout', 'Striped', '--json']);
  expect(JSON.parse(stdout)).toMatchObject({ time: time.toJSON(), workerId: 5, sequence: 9 });
});

test('any width decodes what it encodes, inside the range of its time', () => {
  fc.assert(
    fc.property(parts, fc.nat(40), (given, stripeBits) => {
      const options = { layout: { stripeBits } };
      const id = encodeSnowflake(given, options);
      expect(decodeSnowflake(id, options)).toEqual(given);
      const { min, max } = snowflakeRange(given.time, given.time, options);
      expect(min <= id && id <= max && max < 2n ** 63n).toBe(true);
    }),
  );
});

test('a range says when it covers more time than was asked for', () => {
  const [from, to] = [new Date(EPOCH + STRIPE_MS), new Date(EPOCH + 2 * STRIPE_MS - 1)];
  const whole = { min: 1n << 40n, max: (2n << 40n) - 1n };
  expect(snowflakeRange(from, to, striped)).toEqual(whole);
  expect(snowflakeRange(from.getTime() + 5, from.getTime() + 6, striped)).toEqual({
    ...whole,
    widened: { from, to },
  });
});

test("one worker's ids ascend across stripes", () => {
  const ids = createSnowflake({ workerId: 900, ...striped });
  const edge = EPOCH + 1e6 * STRIPE_MS;
  expectAscending(
    [-2, -1, 0, 1].flatMap((ms) => {
      setClock(edge + ms);
      return ids.nextBatch(10);
    }),
  );
});

test('a namespace takes one width, and the default layout keeps its signature', async () => {
  const store = memoryStore();
  for (const layout of ['default', 'striped'])
    await (await leaseSnowflake({ store, layout, namespace: layout })).close();
  const signature = async (namespace) => (await store.readLeases(namespace)).leases[0].layout;
  expect([await signature('default'), await signature('striped')]).toEqual([
    't41.w10.s12/1ms@1577836800000',
    't23.w10.t18.s12/1ms@1577836800000',
  ]);
  const narrower = leaseSnowflake({ store, layout: { stripeBits: 14 }, namespace: 'striped' });
  await expect(narrower).rejects.toEqual(typed('LAYOUT_MISMATCH'));
  expect(() => createSnowflake({ workerId: 1, layout: { stripeBits: 4, workerLast: true } })).toThrow(
    typed('INVALID_OPTION'),
  );
});
