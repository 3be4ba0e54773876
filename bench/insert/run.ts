import { cpus, type } from 'node:os';
import type { Engine, Settings } from './engine.js';
import { fillAtFullSpeed, type Recorder } from './fill.js';
import { BASELINE, defaultKeys, KEYS, type KeyName } from './keys.js';
import { type Measurement, measure } from './measure.js';
import { openEngine, targetOf } from './open-engine.js';
import { type Result, type Runs, resultsOf } from './summary.js';
import { verdictOf } from './verdict.js';
import { fillAtRate } from './writers.js';

export interface BenchOptions
  extends Partial<Omit<Settings, 'payload' | 'index'>>,
    Pick<Settings, 'payload' | 'index'> {
  db: string;
  cache?: number;
  enableCounters: boolean;
  keys?: KeyName[];
}

export interface Report {
  /** What to choose, and why, in a few sentences. */
  verdict: string[];
  engine: { name: string; version: string; cacheBytes: number; notes: string[] };
  machine: string;
  settings: Settings;
  results: Result[];
}

type Progress = (share: number, key: KeyName) => void;

/** Enough to outgrow the default cache, in about a minute. */
const DEFAULT_ROWS: Record<string, number> = { sqlite: 70_000, mysql: 50_000 };
const SECONDS_AT_RATE = 15;
const WARM_UP_ROWS = 30_000;
/** Without --repeats, rounds go on until about then. */
const BUDGET_MS = 60_000;
const ROUNDS = { min: 3, max: 15 };
/** A key this far behind needs no second round to be told from the rest. */
const CLEARLY_SLOW = 0.3;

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
  const keys = new Set([BASELINE, ...(options.keys ?? defaultKeys(target.kind, settings))]);
  const entries = [...keys].map((key): Runs => ({ key, storage: '', runs: [] }));

  const engine = await openEngine(target, settings, options);
  try {
    // Unmeasured, so that the first key does not pay for a cold process and a cold server.
    const warmUp = { ...settings, rows: Math.min(rows, WARM_UP_ROWS) };
    if (!rate)
      await runOnce(engine, { key: BASELINE, storage: '', runs: [] }, warmUp, () => signal.throwIfAborted());
    settings.repeats = await runRounds(entries, repeats, progress, (entry, onShare) =>
      runOnce(engine, entry, settings, (done) => {
        signal.throwIfAborted();
        onShare(done / rows);
      }),
    );
  } finally {
    await engine.close();
  }

  const { name, version, cacheBytes, notes } = engine;
  const measured = {
    engine: { name, version, cacheBytes, notes },
    machine: `${type()}, ${cpus().length} × ${cpus()[0]?.model.trim()}, Node ${process.versions.node}`,
    settings,
    results: resultsOf(entries, cacheBytes),
  };
  return { verdict: verdictOf(measured), ...measured };
}

/** Returns how many rounds there were. */
async function runRounds(
  entries: Runs[],
  repeats: number | undefined,
  progress: Progress,
  run: (entry: Runs, onShare: (share: number) => void) => Promise<void>,
): Promise<number> {
  const started = performance.now();
  const spent = () => (performance.now() - started) / BUDGET_MS;
  const firstRate = ({ runs }: Runs) => (runs[0] as Measurement).rowsPerSecond;
  let [round, running] = [0, entries];
  for (; round < (repeats ?? ROUNDS.max) && (repeats || round < ROUNDS.min || spent() < 0.95); round++) {
    // The order alternates, so that no key always meets a cold or a tired machine.
    for (const [at, entry] of (round % 2 === 0 ? running : running.toReversed()).entries()) {
      await run(entry, (share) => {
        const rounds = round + (at + share) / running.length;
        progress(repeats ? rounds / repeats : Math.min(spent(), rounds / ROUNDS.min, 0.99), entry.key);
      });
    }
    if (!repeats)
      running = entries.filter((each) => firstRate(each) > CLEARLY_SLOW * firstRate(entries[0] as Runs));
  }
  return round;
}

async function runOnce(
  engine: Engine,
  entry: Runs,
  settings: Settings,
  onRows: (rows: number) => void,
): Promise<void> {
  onRows(0);
  const key = KEYS[entry.key];
  const table = await engine.openTable(key);
  const fill = (record: Recorder) =>
    settings.rate
      ? fillAtRate(engine.target, table, entry.key, settings, record)
      : fillAtFullSpeed(table, key, settings, record);
  entry.storage = table.storage;
  entry.runs.push(await measure(table, key, settings, fill, onRows).finally(table.drop));
}
