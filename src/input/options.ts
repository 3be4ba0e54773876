// Checks the values of options.
import { KeyflakeError, show } from '../errors.js';

const MAX_BATCH = 10_000_000;
const MAX_NAME_BYTES = 255;

/** The error for a wrong value: "`name` is `value`, but must be `expected`." */
export function invalidOption(name: string, value: unknown, expected: string): KeyflakeError {
  return new KeyflakeError('INVALID_OPTION', `${name} is ${show(value)}, but must be ${expected}.`);
}

export function checkInteger(name: string, value: unknown, min: number, max: number): number {
  if (typeof value === 'number' && Number.isInteger(value) && value >= min && value <= max) return value;
  throw invalidOption(name, value, `a whole number from ${min} to ${max}`);
}

export function checkCount(count: unknown): number {
  return checkInteger('count', count, 0, MAX_BATCH);
}

export function checkTimeout(timeoutMs: unknown = 10_000): number {
  return checkInteger('timeoutMs', timeoutMs, 1, 3_600_000);
}

/** A namespace or counter name. Names are compared exactly, so spaces round one would split it in two. */
export function checkName(name: string, value: unknown): string {
  const text = typeof value === 'string' ? value.trim() : '';
  if (text && fitsName(text) && !/[\p{Cc}\p{Cs}]/u.test(text)) return text;
  throw invalidOption(name, value, `printable text of 1 to ${MAX_NAME_BYTES} bytes`);
}

/** Matches regardless of case, spaces, dashes and underscores: "UUID v7" is "uuidv7". */
export function checkChoice<T extends string>(name: string, value: unknown, choices: readonly T[]): T {
  const fold = (text: string) => text.toLowerCase().replace(/[\s_-]/g, '');
  const choice = typeof value === 'string' && choices.find((each) => fold(each) === fold(value));
  if (choice) return choice;
  throw invalidOption(name, value, `one of ${choices.join(', ')}`);
}

export function fitsName(text: string): boolean {
  return text.length <= MAX_NAME_BYTES && new TextEncoder().encode(text).length <= MAX_NAME_BYTES;
}
