// The benchmark's report as tables and notes.
import { MB, totalBytes } from './engine.js';
import { KEYS } from './keys.js';
import { NEWEST_ROWS } from './measure.js';
import { intervalText, number, times } from './numbers.js';
import type { Report } from './run.js';
import type { Result } from './summary.js';

export interface TextTable {
  title: string;
  head: string[];
  rows: string[][];
}

/** The figures as the terminal and the page both show them. */
export function tables({ engine, results }: Report): TextTable[] {
  const table = (title: string, columns: Record<string, (result: Result) => string>) => ({
    title,
    head: ['key', ...Object.keys(columns)],
    rows: results.map((result) => [result.key, ...Object.values(columns).map((cell) => cell(result))]),
  });
  const counters = Object.keys(results[0]?.counters ?? {}).map((label) => [
    label,
    (result: Result) => number(result.counters[label]),
  ]);
  return [
    table(`Speed on ${engine.name} ${engine.version}`, {
      'rows/s': (result) => number(result.rowsPerSecond),
      ratio: (result) => times(result.ratio),
      interval: intervalText,
      'at start': (result) => number(result.growth[0]?.rowsPerSecond),
      'at end': (result) => number(result.growth.at(-1)?.rowsPerSecond),
      'p50 ms': (result) => number(result.batchP50Ms, 1),
      'p99 ms': (result) => number(result.batchP99Ms, 1),
      'read ms': (result) => number(result.readNewestMs, 1),
    }),
    table('Size, and the cause', {
      storage: (result) => result.storage,
      space: (result) => times(result.sizeRatio),
      'table MB': (result) => number(result.tableBytes / MB, 1),
      'index MB': (result) => number(result.indexBytes / MB, 1),
      fill: (result) => number(result.pageFill && result.pageFill * 100, 0, '%'),
      ...Object.fromEntries(counters),
    }),
  ];
}

export function notes(report: Report): string[] {
  const { rows, payload, batch, writers, repeats, index, rate } = report.settings;
  const { cacheBytes } = report.engine;
  const keys = report.results.map(({ key }) => key);
  const multiples = report.results.map((result) => totalBytes(result) / cacheBytes);
  const load = rate
    ? `${writers} processes, each with its own lease, at ${number(rate)} rows a second in all`
    : `${writers}, at full speed`;
  return [
    cacheBytes > 0
      ? `Tables with their indexes were ${number(Math.min(...multiples), 1)} to ${number(Math.max(...multiples), 1)} times the ${number(cacheBytes / MB)} MB cache.`
      : "This account cannot read the cache's size.",
    `Rows: ${number(rows)} of ${payload} bytes, in batches of ${number(batch)}. Writers: ${load}. Secondary index: ${index ? 'yes' : 'no'}. Rounds: ${repeats}.`,
    'Ratio and space are to auto-increment. The interval holds the ratio with 95% confidence; one that holds 1 is a tie.',
    ...(keys.some((key) => KEYS[key].asOrm)
      ? ['Keys that end in -orm are in the columns that TypeORM and Prisma make.']
      : []),
    ...(keys.includes('snowflake-8-workers')
      ? ['snowflake-8-workers is a worst case; --rate shows real workers.']
      : []),
    `p50 and p99 are for one batch; read is for the newest ${number(Math.min(rows, NEWEST_ROWS))} rows, by key. Making keys is not timed.`,
    ...report.engine.notes,
    `${report.machine}.`,
  ];
}
