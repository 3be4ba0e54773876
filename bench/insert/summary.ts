import { median } from '../median.js';
import type { Figure } from './engine.js';
import type { Measurement } from './measure.js';

/** The median of each figure over the repeats. */
export interface Summary extends Measurement {
  /** The slowest and fastest repeat, in rows a second. */
  spread: { min: number; max: number };
}

export function summarise(runs: Measurement[]): Summary {
  const first = runs[0] as Measurement;
  const of = (pick: (run: Measurement) => number) => median(runs.map(pick));
  const ifKnown = (pick: (run: Measurement) => Figure | undefined) =>
    runs.some((run) => pick(run) == null) ? null : of(pick as (run: Measurement) => number);
  const rates = runs.map((run) => run.rowsPerSecond);
  return {
    rowsPerSecond: median(rates),
    spread: { min: Math.min(...rates), max: Math.max(...rates) },
    batchP50Ms: of((run) => run.batchP50Ms),
    batchP99Ms: of((run) => run.batchP99Ms),
    readNewestMs: of((run) => run.readNewestMs),
    tableBytes: of((run) => run.tableBytes),
    indexBytes: of((run) => run.indexBytes),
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
