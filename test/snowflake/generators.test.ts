import { createSnowflake, decodeSnowflake, encodeSnowflake, leaseSnowflake, snowflakeRange } from 'keyflake';
import { memoryStore } from 'keyflake/stores';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { expectAscending, recordEvents, setClock, succeed, times, typed } from '../support/helpers.js';

const T = Date.UTC(2026, 5, 1);
let unusedWorkerId = 0;

const GENERATORS = {
  fixed: async (layout) => createSnowflake({ workerId: unusedWorkerId++, layout }),
  async leased(layout) {
    // Generators of one process that share a worker id would take different ticks.
    const workerId = unusedWorkerId++;
    const ids = await leaseSnowflake({
      store: memoryStore(),
      layout,
      workerIds: { min: workerId, max: workerId },
    });
    onTestFinished(() => ids.close());
    return ids;
  },
};

describe.each(Object.entries(GENERATORS))('a %s generator', (_, create) => {
  test.each(['default', 'sonyflake', 'safe53'])(
    'ascends across bigints, strings and batches (%s)',
    async (layout) => {
      const ids = await create(layout);
      const made = [ids.next(), BigInt(ids.nextString()), ...ids.nextBatch(5000), ids.next()];
      expectAscending(made);
      expect(new Set(made.map((id) => decodeSnowflake(id, { layout }).workerId))).toEqual(
        new Set([ids.workerId]),
      );
    },
  );

  test('strings are the same digits as bigints', async () => {
    const ids = await create();
    const made = times(50_000, (index) => (index % 7 ? ids.nextString() : `${ids.next()}`));
    expectAscending(made.map(BigInt));
    expect(
      made.filter((text) => `${BigInt(text)}` !== text || decodeSnowflake(text).workerId !== ids.workerId),
    ).toEqual([]);
  });

  test('carries the time at which it was asked', async () => {
    setClock(T);
    const ids = await create();
    vi.setSystemTime(T + 5000);
    expect(decodeSnowflake(ids.next()).time).toEqual(new Date(T + 5000));
  });

  test('ascends while the clock reads T, T-1, T, and an hour less', async () => {
    setClock(T);
    const ids = await create();
    const events = recordEvents();
    const made = [T, T - 1, T, T - 3_600_000].flatMap((time) => {
      vi.setSystemTime(time);
      return ids.nextBatch(10_000);
    });
    expectAscending(made);
    expect(events.at(-1)).toMatchObject({
      type: 'clock-step',
      workerId: ids.workerId,
      stepMs: expect.closeTo(-3_600_000, -4),
    });
  });

  test('gives 100,000 ids under fake timers', async () => {
    vi.useFakeTimers();
    const ids = await create();
    expectAscending(times(100_000, () => ids.next()));
  });

  test('spreads evenly over shards at a low rate', async () => {
    setClock(T);
    const ids = await create();
    const shards = times(8, () => 0);
    for (let ms = 0; ms < 8000; ms++) {
      vi.setSystemTime(T + ms);
      shards[Number(ids.next() % 8n)]++;
    }
    expect(Math.min(...shards)).toBeGreaterThan(800);
  });

  test('fails by name outside the time that its layout covers', async () => {
    setClock(T);
    const ids = await create({ epoch: T - 1000, timeBits: 11 });
    vi.setSystemTime(T - 1001);
    expect(() => ids.next()).toThrow(typed('CLOCK_BEFORE_EPOCH'));
    vi.setSystemTime(T + 1047);
    expect(ids.next()).toBeLessThan(2n ** 33n);
    vi.setSystemTime(T + 1048);
    expect(() => ids.next()).toThrow(typed('TIME_EXHAUSTED'));
  });

  test('is untouched by backfills and ranges', async () => {
    const ids = await create();
    const first = ids.next();
    encodeSnowflake({ time: '2080-01-01', workerId: ids.workerId, sequence: 0 });
    snowflakeRange('2021-01-01', '2080-01-01');
    expectAscending([first, ids.next(), snowflakeRange('2079-01-01', '2079-01-01').min]);
  });

  test('refuses a bad count', async () => {
    const ids = await create();
    for (const count of [-1, 1.5, '3', 1e9])
      expect(() => ids.nextBatch(count)).toThrow(typed('INVALID_OPTION', /count/));
  });
});

test.each([
  ['fixed', 0],
  ['leased', 1000],
])('a %s generator runs at most %i ms ahead of the clock', async (kind, drift) => {
  const layout = { sequenceBits: 2 };
  const ids = await GENERATORS[kind](layout);
  const leads = times(4 * (drift + 200), () => decodeSnowflake(ids.next(), { layout }).time - Date.now());
  expect(Math.max(...leads)).toBeLessThanOrEqual(drift);
});

test('a leased generator borrows ticks rather than wait for them', async () => {
  setClock(T);
  const layout = { sequenceBits: 2, tickMs: 100 };
  const ids = await GENERATORS.leased(layout);
  expect(decodeSnowflake(ids.nextBatch(39).at(-1), { layout }).time).toEqual(new Date(T + 900));
});

test('a new generator for every call repeats nothing', () => {
  expectAscending(times(20_000, () => createSnowflake({ workerId: 1000 }).next()));
});

test('the ESM and CommonJS copies share their state and their error class', async () => {
  const script = `
    const cjs = require('keyflake');
    import('keyflake').then((esm) => {
      const copies = Array.from({ length: 20000 }, (_, i) => (i % 2 ? cjs : esm));
      const ascends = (make) => copies.map(make).every((id, i, all) => i === 0 || all[i - 1] < id);
      console.log(cjs.uuidV7 !== esm.uuidV7, ascends((copy) => copy.createSnowflake({ workerId: 1 }).next()),
        ascends((copy) => copy.uuidV7()), new cjs.KeyflakeError('CLOSED', '') instanceof esm.KeyflakeError);
    });`;
  expect(await succeed('node', ['--input-type=commonjs', '-e', script])).toBe('true true true true\n');
});

test.each([undefined, -1, 1024, Number.NaN])('refuses worker id %s', (workerId) => {
  expect(() => createSnowflake({ workerId })).toThrow(typed('INVALID_OPTION', /workerId.*0 to 1023/));
});
