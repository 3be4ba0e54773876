// Reads an integer id however it is written, and refuses one that has been rounded.
import { KeyflakeError, show } from '../errors.js';
import { invalidId, unwrapPasted } from './pasted.js';

export const MAX_INT64 = 2n ** 63n - 1n;
export const MAX_UINT64 = 2n ** 64n - 1n;

/** The largest integer that a JavaScript number holds exactly. */
export const MAX_SAFE = BigInt(Number.MAX_SAFE_INTEGER);

/** Whether a value is a whole number that is too large to have kept its last digits. */
export const isRounded = (value: unknown): value is number =>
  Number.isInteger(value) && !Number.isSafeInteger(value);

/** A number is taken only while it is exact, that is up to 2^53 - 1. */
export type IntegerId = bigint | string | number | { readonly _bsontype: 'Long' };

const PLAIN = /^\d{1,20}$/;
const GROUPED = /^\d{1,3}([,_\s])\d{3}(?:\1\d{3})*$/;
const SCIENTIFIC = /^\d+(?:[.,]\d+)?e\+?\d{1,3}$/i;

export function parseIntegerId(input: unknown, max = MAX_UINT64): bigint {
  const id = typeof input === 'bigint' ? input : read(input);
  if (id === undefined || id < 0n || id > max) throw invalidId(input, `a whole number from 0 to ${max}`);
  return id;
}

function read(input: unknown): bigint | undefined {
  if (typeof input === 'number') {
    if (input > Number.MAX_SAFE_INTEGER) {
      throw new KeyflakeError(
        'PRECISION_LOST',
        `The id ${input} arrived as a JavaScript number, so its last digits are already lost. Keep ids as strings or bigints all the way from their source.`,
      );
    }
    return Number.isInteger(input) ? BigInt(input) : undefined;
  }
  if (typeof input === 'string' && PLAIN.test(input)) return BigInt(input);
  const text = unwrapPasted(input, 'a 64-bit id as a bigint or a string of digits').replace(
    /(?<=\d)[nL]$/i,
    '',
  );
  if (SCIENTIFIC.test(text)) {
    throw new KeyflakeError(
      'PRECISION_LOST',
      `${show(text)} is in scientific notation, so its last digits are already lost; spreadsheets do this to long numbers. Copy the id from its source, into a column formatted as text.`,
    );
  }
  return PLAIN.test(text) || GROUPED.test(text) ? BigInt(text.replace(/\D/g, '')) : undefined;
}
