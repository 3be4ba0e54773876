// Reads ObjectIds.
import { checkOptions } from '../input/known-options.js';
import { checkChoice } from '../input/options.js';
import { invalidId, unwrapPasted } from '../input/pasted.js';
import { OBJECT_ID_LAYOUTS, type ObjectIdOptions } from './generate.js';

/** What an ObjectId holds. */
export interface ObjectIdParts {
  /** To the second. */
  time: Date;
  /** 24 bits that count up in each process, and wrap. */
  counter: number;
  /** Current layout: 10 hex digits, the same for all ids of a process. */
  random?: string;
  /** Legacy layout. */
  machineId?: number;
  /** Legacy layout. */
  processId?: number;
}

const EXPECTED = 'an ObjectId of 24 hex digits';
const CANONICAL = /^[0-9a-f]{24}$/;

/** Any usual spelling, to lower case. */
export function parseObjectId(input: unknown): string {
  if (typeof input === 'string' && CANONICAL.test(input)) return input;
  const text = unwrapPasted(input, EXPECTED)
    .toLowerCase()
    .replace(/^(?:0x|\\x)/, '');
  if (!CANONICAL.test(text)) throw invalidId(input, EXPECTED);
  return text;
}

/** An id does not say which layout made it, so the caller does. */
export function decodeObjectId(id: string, options: Pick<ObjectIdOptions, 'layout'> = {}): ObjectIdParts {
  const hex = parseObjectId(id);
  const bytes = (from: number, to: number) => Number.parseInt(hex.slice(2 * from, 2 * to), 16);
  const [time, counter] = [new Date(bytes(0, 4) * 1000), bytes(9, 12)];
  const { layout } = checkOptions(options, 'decodeObjectId()', ['layout']);
  return checkChoice('layout', layout ?? 'current', OBJECT_ID_LAYOUTS) === 'legacy'
    ? { time, machineId: bytes(4, 7), processId: bytes(7, 9), counter }
    : { time, random: hex.slice(8, 18), counter };
}
