import { createHistogram } from 'node:perf_hooks';
import { setImmediate as yieldToEvents } from 'node:timers/promises';
import type { BenchTable, Figure, Settings, Sizes } from './engine.js';
import type { BenchKey, KeyValue } from './keys.js';

export interface Measurement extends Sizes {
  rowsPerSecond: number;
  /** The rate over each stretch of the table, up to `rows`. */
  growth: { rows: number; rowsPerSecond: number }[];
  batchP50Ms: number;
  batchP99Ms: number;
  readNewestMs: number;
  counters: Record<string, Figure>;
}

export const NEWEST_ROWS = 5000;
const KEYS_PER_READ = 500;
const STRETCHES = 20;
const CUSTOMERS = 100_000;

/** Fills one table. Nothing here grows with the number of rows. */
export async function measure(
  table: BenchTable,
  key: BenchKey,
  settings: Settings,
  onRows: (rows: number) => void,
): Promise<Measurement> {
  const nextKeys = key.start(settings.rows);
  const latencies = createHistogram();
  const growth: Measurement['growth'] = [];
  const newest: KeyValue[] = [];
  const stretch = { rows: 0, ms: 0 };
  let done = 0;
  let totalMs = 0;

  const before = await table.counters();
  while (done < settings.rows) {
    const inserts: (() => unknown)[] = [];
    while (inserts.length < settings.writers && done < settings.rows) {
      const keys = await nextKeys(Math.min(settings.batch, settings.rows - done));
      const rows = keys.map((each) => ({ key: each, customer: Math.floor(Math.random() * CUSTOMERS) }));
      inserts.push(table.prepareInsert(rows, inserts.length));
      done += keys.length;
      if (done > settings.rows - NEWEST_ROWS) newest.push(...keys);
    }
    const ms = await timed(() =>
      Promise.all(
        inserts.map(async (insert) => latencies.record(Math.ceil((await timed(insert)) * 1000) || 1)),
      ),
    );
    totalMs += ms;
    stretch.ms += ms;
    if (done - stretch.rows >= settings.rows / STRETCHES || done === settings.rows) {
      growth.push({ rows: done, rowsPerSecond: ((done - stretch.rows) / stretch.ms) * 1000 });
      Object.assign(stretch, { rows: done, ms: 0 });
    }
    // SQLite never yields by itself, and Ctrl-C has to get through.
    await yieldToEvents();
    onRows(done);
  }

  // Before anything scans the table, so that the cache is as the inserts left it.
  const after = await table.counters();
  const readNewestMs = await timed(() => readAll(table, newest.slice(-NEWEST_ROWS), key));
  const stored = await table.count();
  if (stored !== settings.rows)
    throw new Error(`The table holds ${stored} rows after ${settings.rows} were inserted`);

  const moved = ([label, end]: [string, Figure]) => [
    label,
    end === null || before[label] == null ? null : end - before[label],
  ];
  return {
    rowsPerSecond: (settings.rows / totalMs) * 1000,
    growth,
    batchP50Ms: latencies.percentile(50) / 1000,
    batchP99Ms: latencies.percentile(99) / 1000,
    readNewestMs,
    counters: Object.fromEntries(Object.entries(after).map(moved)),
    ...(await table.sizes()),
  };
}

async function readAll(table: BenchTable, keys: KeyValue[], { column }: BenchKey): Promise<void> {
  let found = 0;
  for (let at = 0; at < keys.length; at += KEYS_PER_READ)
    found += await table.read(keys.slice(at, at + KEYS_PER_READ));
  // Auto-increment may skip values, so its keys are only a close guess.
  if (found !== keys.length && column !== 'auto')
    throw new Error(`Found ${found} of the ${keys.length} newest rows`);
}

async function timed(action: () => unknown): Promise<number> {
  const start = performance.now();
  await action();
  return performance.now() - start;
}
