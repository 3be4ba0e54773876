// One whole run of the benchmark, from its options to its report.
import { cpus, type } from 'node:os';
import type { Settings } from './engine.js';
import { BASELINE, defaultKeys, type KeyName } from './keys.js';
import { openEngine, targetOf } from './open-engine.js';
import { type Progress, runRounds } from './rounds.js';
import { type Runs, resultsOf } from './summary.js';
import { type Measured, verdictOf } from './verdict.js';

export interface BenchOptions
  extends Partial<Omit<Settings, 'payload' | 'index'>>,
    Pick<Settings, 'payload' | 'index'> {
  db: string;
  cache?: number;
  enableCounters: boolean;
  keys?: KeyName[];
}

export interface Report extends Measured {
  /** What to choose, and why, in a few sentences. */
  verdict: string[];
}

/** Enough to outgrow the default cache, in about a minute. */
const DEFAULT_ROWS: Record<string, number> = { sqlite: 70_000, mysql: 40_000, mongodb: 120_000 };
const SECONDS_AT_RATE = 15;

export async function runBenchmark(
  options: BenchOptions,
  signal: AbortSignal,
  progress: Progress,
): Promise<Report> {
  const target = targetOf(options.db);
  const { payload, index, rate, stripeBits } = options;
  const usual = rate
    ? { rows: Math.max(100, rate * SECONDS_AT_RATE), batch: 1, writers: 8, repeats: 1 }
    : { rows: DEFAULT_ROWS[target.kind] ?? 100_000, batch: 1000, writers: 1, repeats: undefined };
  const {
    rows = usual.rows,
    batch = usual.batch,
    writers = usual.writers,
    repeats = usual.repeats,
  } = options;
  const settings = { rows, batch, payload, index, writers, repeats: 0, rate, stripeBits };
  const keys = [...new Set([BASELINE, ...(options.keys ?? defaultKeys(target.kind, settings))])];

  const began = performance.now();
  const engine = await openEngine(target, settings, options);
  const entries = await runRounds(engine, { keys, settings, repeats, began }, signal, progress).finally(
    engine.close,
  );
  settings.repeats = (entries[0] as Runs).runs.length;

  const { name, version, cacheBytes, notes } = engine;
  const measured = {
    engine: { name, version, cacheBytes, notes },
    machine: `${type()}, ${cpus().length} × ${cpus()[0]?.model.trim()}, Node ${process.versions.node}`,
    settings,
    results: resultsOf(entries, cacheBytes),
  };
  return { verdict: verdictOf(measured), ...measured };
}
