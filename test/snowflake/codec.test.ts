import { DiscordSnowflake, TwitterSnowflake } from '@sapphire/snowflake';
import fc from 'fast-check';
import { decodeSnowflake, encodeSnowflake, snowflakeRange } from 'keyflake';
import { expect, test } from 'vitest';
import { LAYOUT_PRESETS, resolveLayout } from '../../src/snowflake/layout.js';
import { typed } from '../support/helpers.js';

test.each([
  ['discord', DiscordSnowflake],
  ['twitter', TwitterSnowflake],
])('the %s preset agrees with @sapphire/snowflake', (layout, oracle) => {
  fc.assert(
    fc.property(fc.bigInt(0n, 2n ** 63n - 1n), (id) => {
      const { timestamp, workerId, processId, increment } = oracle.deconstruct(id);
      expect(decodeSnowflake(id, { layout })).toEqual({
        time: new Date(Number(timestamp)),
        workerId: Number(workerId * 32n + processId),
        sequence: Number(increment),
      });
    }),
  );
});

test('the presets are a stored format', () => {
  const parts = { time: '2026-01-01', workerId: 5, sequence: 9 };
  const since = (epoch) => BigInt(Date.UTC(2026, 0, 1) - epoch);
  expect(encodeSnowflake(parts)).toBe((since(1577836800000) << 22n) + (5n << 12n) + 9n);
  expect(encodeSnowflake(parts, { layout: 'instagram' })).toBe(
    (since(1314220021721) << 23n) + (5n << 10n) + 9n,
  );
  expect(encodeSnowflake(parts, { layout: 'sonyflake' })).toBe(
    ((since(1409529600000) / 10n) << 24n) + (9n << 16n) + 5n,
  );
  expect(encodeSnowflake(parts, { layout: 'safe53' })).toBe((since(1577836800000) << 12n) + (5n << 7n) + 9n);
  expect(snowflakeRange(0, '2300-01-01', { layout: 'safe53' })).toEqual({
    min: 0n,
    max: BigInt(Number.MAX_SAFE_INTEGER),
  });
});

test.each(LAYOUT_PRESETS.filter((name) => name !== 'striped'))(
  '%s: an id decodes to its parts, and lies in the range of its tick alone',
  (layout) => {
    const { epoch, tickMs, workerBits, sequenceBits } = resolveLayout(layout);
    const fields = [
      fc.integer({ min: 1, max: 2 ** 36 }),
      fc.nat(2 ** workerBits - 1),
      fc.nat(2 ** sequenceBits - 1),
    ];
    fc.assert(
      fc.property(...fields, (tick, workerId, sequence) => {
        const time = epoch + tick * tickMs;
        const id = encodeSnowflake({ time, workerId, sequence }, { layout });
        const holds = (at) => {
          const { min, max } = snowflakeRange(at, at, { layout });
          return min <= id && id <= max;
        };
        expect(decodeSnowflake(id, { layout })).toEqual({ time: new Date(time), workerId, sequence });
        expect([time - tickMs, time, time + tickMs].map(holds)).toEqual([false, true, false]);
      }),
    );
  },
);

test('a range of dates covers both days whole, and must run forwards', () => {
  const { min, max } = snowflakeRange('2026-03-01', '2026-03-31');
  expect([min, max].map((id) => decodeSnowflake(id).time.toJSON())).toEqual([
    '2026-03-01T00:00:00.000Z',
    '2026-03-31T23:59:59.999Z',
  ]);
  expect(() => snowflakeRange('2026-03-02', '2026-03-01')).toThrow(
    typed('INVALID_TIME', /earlier time first/),
  );
});

test('an id that has been a JavaScript number is refused', () => {
  expect(() => decodeSnowflake(Number('175928847299117063'))).toThrow(
    typed('PRECISION_LOST', /already lost/),
  );
  expect(() => decodeSnowflake('1.75929E+17')).toThrow(typed('PRECISION_LOST', /spreadsheet/));
});

test.each([
  ' 794354201395200009\r\n',
  '"794354201395200009",',
  '794354201395200009n',
  "'794354201395200009",
  '794,354,201,395,200,009',
  '="794354201395200009"',
  'Long("794354201395200009")',
])('reads %j', (text) =>
  expect(decodeSnowflake(text)).toEqual({ time: new Date('2026-01-01'), workerId: 0, sequence: 9 }),
);

test.each(['', '-1', '0x10', '12.5', '1,23', 2n ** 63n, -1n, null, '9'.repeat(1e6)])(
  'refuses bad id %#',
  (id) => {
    expect(() => decodeSnowflake(id)).toThrow(typed('INVALID_ID'));
  },
);

test.each([{ timeBits: 43 }, { workerbits: 5 }, { tickMs: 0 }, { sequenceBits: 1.5 }, 'flake'])(
  'refuses the layout %j',
  (layout) => {
    expect(() => decodeSnowflake(1n, { layout })).toThrow(typed('INVALID_OPTION'));
  },
);
