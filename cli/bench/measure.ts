// What is recorded of one table: rates, sizes and the server's counters.
import { createHistogram } from 'node:perf_hooks';
import type { BenchTable, Figure, Settings, Sizes } from './engine.js';
import { type Recorder, timed } from './fill.js';
import type { BenchKey, KeyValue } from './keys.js';
import type { PassTurn } from './side-by-side.js';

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
/** Short, so that neighbours meet the same machine, yet long beside the reading of counters. */
const TURN_ROWS = 2000;

/** Measures one table while `fill` fills it. Nothing here grows with the number of rows. */
export async function measure(
  table: BenchTable,
  key: BenchKey,
  settings: Settings,
  fill: (record: Recorder) => Promise<void>,
  onRows: (rows: number) => void,
  pass?: PassTurn,
): Promise<Measurement> {
  const latencies = createHistogram();
  const newest: KeyValue[] = [];
  const count = Math.min(STRETCHES, Math.ceil(settings.rows / settings.batch));
  const edge = (at: number) => Math.round((settings.rows * at) / count);
  const stretches = Array.from({ length: count }, (_, at) => ({ from: edge(at), to: edge(at + 1), ms: 0 }));
  let [done, turnBegan] = [0, 0];

  // Counters may cover other tables, so only what they move by in our turns is ours.
  const counters: Record<string, Figure> = {};
  async function readCounters(sign: 1 | -1): Promise<void> {
    for (const [label, value] of Object.entries(await table.counters()))
      counters[label] =
        value === null || counters[label] === null ? null : (counters[label] ?? 0) + sign * value;
  }

  await readCounters(-1);
  await fill({
    batch(keys, ms) {
      latencies.record(Math.ceil(ms * 1000) || 1);
      done += keys.length;
      if (done > settings.rows - NEWEST_ROWS) newest.push(...keys);
    },
    charge(rows, ms) {
      for (const stretch of stretches)
        stretch.ms +=
          (ms * Math.max(0, Math.min(done, stretch.to) - Math.max(done - rows, stretch.from))) / rows;
      onRows(done);
    },
    async rest() {
      if (!pass || done - turnBegan < TURN_ROWS || done === settings.rows) return;
      await readCounters(1);
      await pass();
      await readCounters(-1);
      turnBegan = done;
    },
  });

  // Before anything scans the table, so that the cache is as the inserts left it.
  await readCounters(1);
  const keys = (await table.newestKeys?.(NEWEST_ROWS)) ?? newest.slice(-NEWEST_ROWS);
  const readNewestMs = await timed(() => readAll(table, keys, key));
  const stored = await table.count();
  if (stored !== settings.rows)
    throw new Error(`The table holds ${stored} rows after ${settings.rows} were inserted`);

  return {
    rowsPerSecond: (settings.rows / stretches.reduce((sum, { ms }) => sum + ms, 0)) * 1000,
    growth: stretches.map(({ from, to, ms }) => ({ rows: to, rowsPerSecond: ((to - from) / ms) * 1000 })),
    batchP50Ms: latencies.percentile(50) / 1000,
    batchP99Ms: latencies.percentile(99) / 1000,
    readNewestMs,
    counters,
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
