import fc from 'fast-check';
import { decodeUuid, uuidFromBytes, uuidToBytes, uuidV1, uuidV4, uuidV6, uuidV7 } from 'keyflake';
import * as oracle from 'uuid';
import { expect, test, vi } from 'vitest';
import { formatUuid } from '../../src/uuid/format.js';
import { packGregorian } from '../../src/uuid/gregorian.js';
import { packV7 } from '../../src/uuid/v7.js';
import { describeOn, freshDatabase, sql } from '../support/databases.js';
import { expectAscending, expectDistinct, setClock, times, typed } from '../support/helpers.js';

const bytes = (length) =>
  fc.uint8Array({ minLength: length, maxLength: length }).map((each) => Buffer.from(each));
const anyMs = fc.integer({ min: 0, max: 2 ** 43 });

test('the examples of RFC 9562, appendix A', () => {
  const fields = { ms: 1645557742000, interval: 0, clockSequence: 0x33c8, node: 0x9f6bdeced846 };
  expect(packGregorian(1, fields)).toBe('c232ab00-9414-11ec-b3c8-9f6bdeced846');
  expect(packGregorian(6, fields)).toBe('1ec9414c-232a-6b00-b3c8-9f6bdeced846');
  expect(packV7(fields.ms, (0xcc3 << 14) | 0x18c4, 0xdc0c, 0x0c07398f)).toBe(
    '017f22e2-79b0-7cc3-98c4-dc0c0c07398f',
  );
});

test('version 4 packs as the uuid package does', () => {
  fc.assert(
    fc.property(bytes(16), (random) => {
      expect(formatUuid(4, ...times(4, (word) => random.readUInt32BE(word * 4)))).toBe(oracle.v4({ random }));
    }),
  );
});

test('version 7 packs as the uuid package does', () => {
  fc.assert(
    fc.property(anyMs, fc.nat(2 ** 26 - 1), bytes(16), (msecs, counter, random) => {
      // The oracle's counter is six bits longer than ours.
      const expected = oracle.v7({ msecs, seq: counter * 64 + (random[10] >> 2), random });
      expect(packV7(msecs, counter, random.readUInt16BE(10), random.readUInt32BE(12))).toBe(expected);
      expect(decodeUuid(expected)).toEqual({ version: 7, time: new Date(msecs) });
    }),
  );
});

test.each([1, 6])('version %i packs as the uuid package does', (version) => {
  fc.assert(
    fc.property(anyMs, fc.nat(9999), fc.nat(0x3fff), bytes(6), (ms, interval, clockSequence, node) => {
      const expected = (version === 1 ? oracle.v1 : oracle.v6)({
        msecs: ms,
        nsecs: interval,
        clockseq: clockSequence,
        node,
      });
      expect(packGregorian(version, { ms, interval, clockSequence, node: node.readUIntBE(0, 6) })).toBe(
        expected,
      );
      expect(decodeUuid(expected)).toEqual({
        version,
        time: new Date(ms),
        clockSequence,
        node: node.toString('hex'),
      });
    }),
  );
});

test.each(Object.entries({ 1: uuidV1, 4: uuidV4, 6: uuidV6, 7: uuidV7 }))(
  'version %s is valid and unique',
  (version, make) => {
    const ids = times(50_000, () => make());
    expectDistinct(ids, 50_000);
    expect(new Set(ids.map(oracle.version))).toEqual(new Set([Number(version)]));
  },
);

test('version 4 has no fixed bit but its version and variant', () => {
  const values = times(200, () => BigInt(`0x${uuidV4().replaceAll('-', '')}`));
  const varying = values.reduce((bits, value) => bits | (value ^ values[0]), 0n);
  expect(varying.toString(16)).toBe('ffffffffffff0fff3fffffffffffffff');
});

test.each([uuidV7, uuidV6])(
  '%o ascends with a frozen or backward clock, and round ids for other dates',
  (make) => {
    setClock(Date.now());
    const ids = times(25_000, () => make());
    expect(decodeUuid(make({ time: '2001-02-03' })).time).toEqual(new Date('2001-02-03'));
    make({ time: '2100-01-01' });
    vi.setSystemTime(Date.now() - 60_000);
    expectAscending([...ids, ...times(100, () => make())]);
    expect(decodeUuid(make()).time.getTime()).toBeLessThan(Date.UTC(2099, 0));
  },
);

test.each([uuidV1, uuidV6])('%o has a random node unless given a MAC address', (make) => {
  expect(uuidToBytes(make())[10] & 1).toBe(1);
  for (const node of ['02:AB:00:00:00:01', '02-ab-00-00-00-01', ' 02ab.0000.0001'])
    expect(make({ node })).toMatch(/-02ab00000001$/);
  expect(() => make({ node: '02:ab' })).toThrow(typed('INVALID_OPTION', /MAC/));
});

test('a time that does not fit is refused', () => {
  expect(() => uuidV7({ time: -1 })).toThrow(typed('CLOCK_BEFORE_EPOCH'));
  expect(() => uuidV7({ time: 2 ** 48 })).toThrow(typed('TIME_EXHAUSTED'));
  expect(() => uuidV1({ time: '1500-01-01' })).toThrow(typed('CLOCK_BEFORE_EPOCH'));
});

test('text in any usual spelling goes to bytes and back', () => {
  fc.assert(
    fc.property(fc.uuid(), fc.boolean(), (id, swapTime) => {
      for (const text of [
        id,
        id.toUpperCase(),
        ` {${id}} `,
        `URN:UUID:${id}`,
        id.replaceAll('-', ''),
        `UUID("${id}")`,
      ]) {
        expect(uuidFromBytes(uuidToBytes(text, { swapTime }), { swapTime })).toBe(id);
      }
      expect([...uuidToBytes(id)]).toEqual([...oracle.parse(id)]);
    }),
  );
  expect(() => uuidToBytes(uuidV4().slice(1))).toThrow(typed('INVALID_ID'));
  expect(() => uuidFromBytes(Buffer.alloc(15))).toThrow(typed('INVALID_ID'));
});

describeOn(['mysql'], 'swapTime', (kind) => {
  test('is the order of UUID_TO_BIN(x, 1)', async () => {
    const id = uuidV1();
    const [row] = await sql(await freshDatabase(kind), `SELECT UUID_TO_BIN('${id}', 1) AS swapped`);
    expect(uuidToBytes(id, { swapTime: true })).toEqual(row.swapped);
  });
});
