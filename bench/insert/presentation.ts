import { type Figure, MB } from './engine.js';
import { NEWEST_ROWS } from './measure.js';
import type { Report, Result } from './run.js';

export interface TextTable {
  title: string;
  head: string[];
  rows: string[][];
}

function number(value: Figure | undefined, digits = 0, unit = ''): string {
  if (value === null || value === undefined) return 'unavailable';
  return (
    value.toLocaleString('en-US', { minimumFractionDigits: digits, maximumFractionDigits: digits }) + unit
  );
}

/** The figures as the terminal and the page both show them. */
export function tables({ engine, results, settings }: Report): TextTable[] {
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
      ratio: (result) => number(result.ratio, 2, '×'),
      spread: ({ spread, rowsPerSecond }) =>
        settings.repeats === 1 ? '-' : number(((spread.max - spread.min) / rowsPerSecond) * 100, 0, '%'),
      'at start': (result) => number(result.growth[0]?.rowsPerSecond),
      'at end': (result) => number(result.growth.at(-1)?.rowsPerSecond),
      'p50 ms': (result) => number(result.batchP50Ms, 1),
      'p99 ms': (result) => number(result.batchP99Ms, 1),
      'read ms': (result) => number(result.readNewestMs, 1),
    }),
    table('Size, and the cause', {
      storage: (result) => result.storage,
      'table MB': (result) => number(result.tableBytes / MB, 1),
      'index MB': (result) => number(result.indexBytes / MB, 1),
      fill: (result) => number(result.pageFill && result.pageFill * 100, 0, '%'),
      ...Object.fromEntries(counters),
    }),
  ];
}

export function cacheVerdict({ engine, results }: Report): string {
  const multiples = results.map((result) => (result.tableBytes + result.indexBytes) / engine.cacheBytes);
  const sizes = `Tables with their indexes were ${number(Math.min(...multiples), 1)} to ${number(Math.max(...multiples), 1)} times the ${number(engine.cacheBytes / MB)} MB cache.`;
  const fitted = results.filter((result) => result.fitsCache).map((result) => result.key);
  if (fitted.length === 0) return `${sizes} Every table outgrew it.`;
  const which = fitted.length === results.length ? 'Every table' : `The table of ${fitted.join(', ')}`;
  return `${sizes} ${which} fit in the cache, which hides most of what a random key costs: raise --rows.`;
}

export function notes(report: Report): string[] {
  const { rows, payload, batch, writers, repeats, index } = report.settings;
  return [
    cacheVerdict(report),
    `Rows: ${number(rows)} of ${payload} bytes, in batches of ${number(batch)}. Writers: ${writers}. Secondary index: ${index ? 'yes' : 'no'}. Repeats: ${repeats}.`,
    'Figures are medians. Ratio is to auto-increment; spread is the fastest repeat less the slowest.',
    `p50 and p99 are for one batch; read is for the newest ${number(Math.min(rows, NEWEST_ROWS))} rows, by key. Making keys is not timed.`,
    ...report.engine.notes,
    `${report.machine}.`,
  ];
}
