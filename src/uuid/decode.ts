// Reads a UUID's version and time.
import { GREGORIAN_EPOCH_MS, INTERVALS_PER_MS } from './gregorian.js';
import { parseUuid } from './text.js';

/** What a UUID holds. */
export interface UuidParts {
  /** Absent from the nil and max UUIDs, and from variants other than RFC 9562's. */
  version?: number;
  /** Versions 1, 6 and 7. */
  time?: Date;
  /** Versions 1 and 6. */
  clockSequence?: number;
  /** Versions 1 and 6, as 12 hex digits. */
  node?: string;
}

/** The version of a UUID and, if it has one, its time. */
export function decodeUuid(uuid: string): UuidParts {
  const [first = '', middle = '', third = '', fourth = '', node] = parseUuid(uuid).split('-');
  if (!/^[89ab]/.test(fourth)) return {};
  const version = Number.parseInt(third.charAt(0), 16);
  if (version === 7) return { version, time: new Date(Number.parseInt(first + middle, 16)) };
  if (version !== 1 && version !== 6) return { version };
  const last = third.slice(1);
  const intervals = BigInt(version === 1 ? `0x${last}${middle}${first}` : `0x${first}${middle}${last}`);
  const time = new Date(GREGORIAN_EPOCH_MS + Number(intervals / BigInt(INTERVALS_PER_MS)));
  return { version, time, clockSequence: Number.parseInt(fourth, 16) & 0x3fff, node };
}
