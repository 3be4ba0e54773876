// How the benchmark writes its figures.
import type { Figure } from './engine.js';
import type { Result } from './summary.js';

export function number(value: Figure | undefined, digits = 0, unit = ''): string {
  if (value === null || value === undefined) return 'unavailable';
  return (
    value.toLocaleString('en-US', { minimumFractionDigits: digits, maximumFractionDigits: digits }) + unit
  );
}

export const times = (ratio: number) => number(ratio, 2, '×');

export function intervalText({ interval, tie }: Result): string {
  return interval ? `${number(interval.low, 2)} to ${number(interval.high, 2)}${tie ? ', a tie' : ''}` : '-';
}

export function ratioText(result: Result): string {
  return result.interval ? `${times(result.ratio)} (${intervalText(result)})` : times(result.ratio);
}
