// How each type of key is parsed, and turned into bytes.
import { base32ToHex, hexToBase32, LOWER, UPPER } from '../../../src/base32/base32.js';
import { headOf, parseTypeId } from '../../../src/base32/type-id.js';
import { parseUlid } from '../../../src/base32/ulid.js';
import { MAX_INT64, parseIntegerId } from '../../../src/input/integer-id.js';
import { invalidId } from '../../../src/input/pasted.js';
import { parseObjectId } from '../../../src/object-id/decode.js';
import { parseUuid, uuidFromBytes, uuidToBytes } from '../../../src/uuid/text.js';
import type { KeySpec } from './spec.js';

/** A bigint, or the canonical text of any other key. */
export type Key = bigint | string;

interface KeyTypeFacts {
  width: { text: number; bytes: number };
  /** Takes any usual spelling. */
  parse(value: unknown): Key;
  /** Big-endian, so that bytes sort as keys do. */
  toBytes(key: Key, swapTime?: boolean): Buffer;
  fromBytes(bytes: Uint8Array, swapTime?: boolean): Key;
}

const hexOf = (bytes: Uint8Array) => Buffer.from(bytes).toString('hex');

const KEY_TYPES = {
  integer: {
    width: { text: 19, bytes: 8 },
    parse: (value) => parseIntegerId(value, MAX_INT64),
    toBytes: (key) => Buffer.from(key.toString(16).padStart(16, '0'), 'hex'),
    fromBytes: (bytes) => parseIntegerId(bytes.length === 8 ? BigInt(`0x${hexOf(bytes)}`) : bytes, MAX_INT64),
  },
  uuid: {
    width: { text: 36, bytes: 16 },
    parse: parseUuid,
    toBytes: (key, swapTime) => uuidToBytes(`${key}`, { swapTime }),
    fromBytes: (bytes, swapTime) => uuidFromBytes(bytes, { swapTime }),
  },
  objectid: {
    width: { text: 24, bytes: 12 },
    parse: parseObjectId,
    toBytes: (key) => Buffer.from(`${key}`, 'hex'),
    fromBytes: (bytes) => parseObjectId(hexOf(bytes)),
  },
  ulid: base32Type('', UPPER, parseUlid),
  // Its generator is the user's, so nothing is known of its spellings, and no column is too short for it.
  text: {
    width: { text: 0, bytes: 0 },
    parse(value) {
      if (typeof value === 'string') return value;
      throw invalidId(value, 'text');
    },
    toBytes: (key) => Buffer.from(`${key}`),
    fromBytes: (bytes) => Buffer.from(bytes).toString(),
  },
} satisfies Record<string, KeyTypeFacts>;

function base32Type(head: string, alphabet: string, parse: KeyTypeFacts['parse']): KeyTypeFacts {
  return {
    width: { text: head.length + 26, bytes: 16 },
    parse,
    toBytes: (key) => Buffer.from(base32ToHex(`${key}`.slice(-26).toLowerCase()), 'hex'),
    fromBytes: (bytes) => head + hexToBase32(alphabet, uuidFromBytes(bytes).replaceAll('-', '')),
  };
}

export function keyTypeOf(spec: KeySpec): KeyTypeFacts {
  if (spec.type === 'ulid' && spec.letterCase === 'lower')
    return base32Type('', LOWER, (value) => parseUlid(value).toLowerCase());
  if (spec.type !== 'typeid') return KEY_TYPES[spec.type];
  return base32Type(headOf(spec.prefix), LOWER, (value) => parseTypeId(value, spec.prefix));
}
