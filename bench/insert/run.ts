import { cpus, type } from 'node:os';
import type { Settings } from './engine.js';
import { BASELINE, KEYS, type KeyName } from './keys.js';
import { type Measurement, measure } from './measure.js';
import { openEngine, targetOf } from './open-engine.js';
import { type Summary, summarise } from './summary.js';

export interface BenchOptions extends Omit<Settings, 'rows'> {
  db: string;
  rows?: number;
  cache?: number;
  enableCounters: boolean;
  keys: KeyName[];
}

export interface Result extends Summary {
  key: KeyName;
  storage: string;
  /** Rows a second over the baseline's. */
  ratio: number;
  fitsCache: boolean;
}

export interface Report {
  engine: { name: string; version: string; cacheBytes: number; notes: string[] };
  machine: string;
  settings: Settings;
  results: Result[];
}

/** Enough to outgrow the default cache, in about a minute. */
const DEFAULT_ROWS: Record<string, number> = { sqlite: 70_000, mysql: 50_000 };

export async function runBenchmark(
  options: BenchOptions,
  signal: AbortSignal,
  progress: (share: number, key: KeyName) => void,
): Promise<Report> {
  const target = targetOf(options.db);
  const { rows = DEFAULT_ROWS[target.kind] ?? 100_000, batch, payload, index, writers, repeats } = options;
  const settings = { rows, batch, payload, index, writers, repeats };
  const entries = [...new Set([BASELINE, ...options.keys])].map((key) => ({
    key,
    storage: '',
    runs: [] as Measurement[],
  }));

  const engine = await openEngine(target, settings, options);
  try {
    let finished = 0;
    for (let repeat = 0; repeat < repeats; repeat++) {
      // The order alternates, so that no key always meets a cold or a tired machine.
      for (const entry of repeat % 2 === 0 ? entries : entries.toReversed()) {
        signal.throwIfAborted();
        const table = await engine.createTable(KEYS[entry.key]);
        const onRows = (done: number) => {
          signal.throwIfAborted();
          progress((finished + done / rows) / (repeats * entries.length), entry.key);
        };
        entry.storage = table.storage;
        entry.runs.push(await measure(table, KEYS[entry.key], settings, onRows).finally(table.drop));
        finished++;
      }
    }
  } finally {
    await engine.close();
  }

  const { name, version, cacheBytes, notes } = engine;
  const summaries = entries.map(({ key, storage, runs }) => ({ key, storage, ...summarise(runs) }));
  return {
    engine: { name, version, cacheBytes, notes },
    machine: `${type()}, ${cpus().length} × ${cpus()[0]?.model.trim()}, Node ${process.versions.node}`,
    settings,
    results: summaries.map((summary) => ({
      ...summary,
      ratio: summary.rowsPerSecond / (summaries[0] as Summary).rowsPerSecond,
      fitsCache: summary.tableBytes + summary.indexBytes <= cacheBytes,
    })),
  };
}
