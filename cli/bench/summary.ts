// Turns each key's runs into one result, as a ratio to auto-increment.
import { type Figure, totalBytes } from './engine.js';
import { geometricMean, type Interval, intervalOf, noiseOf, pairedNoiseOf } from './interval.js';
import type { KeyName } from './keys.js';
import type { Measurement } from './measure.js';
import { median } from './median.js';

export interface Runs {
  key: KeyName;
  storage: string;
  /** One for each round that the key took part in, from the first. */
  runs: Measurement[];
}

/** The geometric mean of the rate over the repeats, and the median of each other figure. */
interface Summary extends Measurement {
  /** The slowest and fastest repeat, in rows a second. */
  spread: { min: number; max: number };
}

export interface Result extends Summary {
  key: KeyName;
  storage: string;
  repeats: number;
  /** Rows a second over the baseline's. */
  ratio: number;
  /** Null for the baseline, and for a single batch. */
  interval: Interval | null;
  /** Whether the interval holds 1. */
  tie: boolean;
  /** Space over the baseline's. */
  sizeRatio: number;
  fitsCache: boolean;
}

const ratesOf = (measured: { rowsPerSecond: number }[]) => measured.map((each) => each.rowsPerSecond);

/** The first entry is the baseline. */
export function resultsOf(entries: Runs[], cacheBytes: number): Result[] {
  const baseRuns = (entries[0] as Runs).runs;
  const base = summarise(baseRuns);
  const space = (of: Summary) => of.usedBytes ?? totalBytes(of);
  const inEveryRound = entries
    .filter(({ runs }) => runs.length === baseRuns.length)
    .map(({ runs }) => ratesOf(runs));

  function intervalFor(ratio: number, runs: Measurement[]): Interval | null {
    if (runs === baseRuns) return null;
    // One round has only the stretches of its tables to show the noise.
    const stretches = [runs, baseRuns].map(([run]) => ratesOf(run?.growth ?? []));
    const { length } = base.growth;
    if (baseRuns.length === 1) return intervalOf(ratio, pairedNoiseOf(stretches), [length, length]);
    const noise = runs.length === baseRuns.length ? pairedNoiseOf(inEveryRound) : noiseOf(inEveryRound);
    return intervalOf(ratio, noise, [runs.length, baseRuns.length]);
  }

  return entries.map(({ key, storage, runs }) => {
    const summary = summarise(runs);
    const ratio = summary.rowsPerSecond / base.rowsPerSecond;
    const interval = intervalFor(ratio, runs);
    return {
      key,
      storage,
      ...summary,
      repeats: runs.length,
      ratio,
      interval,
      tie: interval !== null && interval.low <= 1 && interval.high >= 1,
      sizeRatio: space(summary) / space(base),
      fitsCache: totalBytes(summary) <= cacheBytes,
    };
  });
}

function summarise(runs: Measurement[]): Summary {
  const first = runs[0] as Measurement;
  const of = (pick: (run: Measurement) => number) => median(runs.map(pick));
  const ifKnown = (pick: (run: Measurement) => Figure | undefined) =>
    runs.some((run) => pick(run) == null) ? null : of(pick as (run: Measurement) => number);
  const rates = ratesOf(runs);
  return {
    rowsPerSecond: geometricMean(rates),
    spread: { min: Math.min(...rates), max: Math.max(...rates) },
    batchP50Ms: of((run) => run.batchP50Ms),
    batchP99Ms: of((run) => run.batchP99Ms),
    readNewestMs: of((run) => run.readNewestMs),
    tableBytes: of((run) => run.tableBytes),
    indexBytes: of((run) => run.indexBytes),
    usedBytes: ifKnown((run) => run.usedBytes) ?? undefined,
    pageFill: ifKnown((run) => run.pageFill),
    counters: Object.fromEntries(
      Object.keys(first.counters).map((label) => [label, ifKnown((run) => run.counters[label])]),
    ),
    growth: first.growth.map(({ rows }, at) => ({
      rows,
      rowsPerSecond: of((run) => run.growth[at]?.rowsPerSecond as number),
    })),
  };
}
