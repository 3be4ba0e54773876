import { MAX_INT64, parseIntegerId } from '../../src/input/integer-id.js';
import { parseObjectId } from '../../src/object-id/decode.js';
import { parseUuid, uuidFromBytes, uuidToBytes } from '../../src/uuid/text.js';
import type { KeyType } from './key-spec.js';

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

export const KEY_TYPES: Record<KeyType, KeyTypeFacts> = {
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
};
