import { MAX_INT64, parseIntegerId } from '../../src/input/integer-id.js';
import { parseObjectId } from '../../src/object-id/decode.js';
import { parseUuid, uuidFromBytes, uuidToBytes } from '../../src/uuid/text.js';
import type { KeyType } from './key-spec.js';

/** A bigint, or the canonical text of a UUID or ObjectId. */
export type Key = bigint | string;

export const KEY_WIDTH: Record<KeyType, { text: number; bytes: number }> = {
  integer: { text: 19, bytes: 8 },
  uuid: { text: 36, bytes: 16 },
  objectid: { text: 24, bytes: 12 },
};

/** A key from the user or the database, in any usual spelling. */
export function parseKey(type: KeyType, value: unknown, swapTime = false): Key {
  if (type === 'integer') return parseIntegerId(value, MAX_INT64);
  const bytes = value instanceof Uint8Array ? value : undefined;
  if (type === 'uuid') return bytes ? uuidFromBytes(bytes, { swapTime }) : parseUuid(value);
  return parseObjectId(bytes ? Buffer.from(bytes).toString('hex') : value);
}

/** Big-endian, so that bytes sort as keys do. */
export function keyToBytes(type: KeyType, key: Key, swapTime = false): Buffer {
  if (type === 'uuid') return uuidToBytes(key as string, { swapTime });
  return Buffer.from(key.toString(16).padStart(16, '0'), 'hex');
}
