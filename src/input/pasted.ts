import { KeyflakeError, show } from '../errors.js';

export const MAX_INPUT_LENGTH = 200;

const WRAPPERS = [
  /^(.*)[,;]$/s,
  /^"\$(?:oid|uuid|numberLong)"\s*:(.*)$/is,
  /^=?["'`“‘](.*)["'`”’]$/s,
  /^'(.*)$/s,
  /^\{(.*)\}$/s,
  /^\((.*)\)$/s,
  /^urn:uuid:(.*)$/is,
  /^(?:new\s+)?(?:objectid|uuid|numberlong|long|bigint)\s*\((.*)\)$/is,
];

/** Strips what shells, spreadsheets and source code put round an id. */
export function unwrapPasted(input: unknown, expected: string): string {
  if (typeof input !== 'string' || input.length > MAX_INPUT_LENGTH) throw invalidId(input, expected);
  const text = input.replace(/\p{Cf}/gu, '').trim();
  for (const wrapper of WRAPPERS) {
    const inner = wrapper.exec(text)?.[1];
    if (inner !== undefined) return unwrapPasted(inner, expected);
  }
  return text;
}

export function invalidId(input: unknown, expected: string): KeyflakeError {
  return new KeyflakeError('INVALID_ID', `Expected ${expected}, but got ${show(input)}.`);
}
