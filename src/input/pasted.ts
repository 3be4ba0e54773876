// What all ids have in common as people paste them.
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
  const bson = textOfBson(input);
  if (bson !== undefined) return bson;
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

/** MongoDB's drivers give ids as objects of their own. */
function textOfBson(input: unknown): string | undefined {
  const value = input as
    | { _bsontype?: string; sub_type?: number; toString(encoding?: 'hex'): string }
    | undefined;
  if (value?._bsontype === 'Binary') return value.sub_type === 4 ? value.toString('hex') : undefined;
  return ['Long', 'Int32', 'ObjectId', 'ObjectID'].includes(value?._bsontype ?? '') ? `${value}` : undefined;
}
