// `keyRange`: the keys of a span of time, for the kinds that are text.
import { hexToBase32, LOWER, UPPER } from './base32/base32.js';
import { headOf } from './base32/type-id.js';
import { checkOptions } from './input/known-options.js';
import { checkChoice } from './input/options.js';
import { parseSpan, type TimeInput } from './input/time.js';
import { dashed } from './uuid/text.js';

export const RANGE_KINDS = ['uuidv7', 'ulid', 'typeid', 'objectid'] as const;

/**
 * The lowest and highest key of a time span, as `snowflakeRange` gives them. An end that is left out is open,
 * and a span in which no key can lie has `min` above `max`.
 */
export function keyRange(
  kind: (typeof RANGE_KINDS)[number],
  from: TimeInput | undefined,
  to?: TimeInput,
  options?: { prefix?: string },
): { min: string; max: string } {
  const chosen = checkChoice('kind', kind, RANGE_KINDS);
  const { prefix } = checkOptions(options, 'keyRange()', ['prefix']);
  const [unitMs, timeDigits, digits] = chosen === 'objectid' ? [1000, 8, 24] : [1, 12, 32];
  const [start, end] = parseSpan(from, to).map((ms) => Math.floor(ms / unitMs)) as [number, number];
  const [first, last] = [Math.max(start, 0), Math.min(end, 16 ** timeDigits - 1)];
  const hexOf = (time: number, fill: string) =>
    time.toString(16).padStart(timeDigits, '0').padEnd(digits, fill);
  const format = {
    objectid: (hex: string) => hex,
    uuidv7: dashed,
    ulid: (hex: string) => hexToBase32(UPPER, hex),
    typeid: (hex: string) => headOf(prefix) + hexToBase32(LOWER, hex),
  }[chosen];
  const [min, max] = first > last ? [hexOf(1, '0'), hexOf(0, '0')] : [hexOf(first, '0'), hexOf(last, 'f')];
  return { min: format(min), max: format(max) };
}
