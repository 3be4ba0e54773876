// ULIDs.
import { checkOptions } from '../input/known-options.js';
import { invalidId, unwrapPasted } from '../input/pasted.js';
import { parseTime, type TimeInput } from '../input/time.js';
import { checkTimeField } from '../input/time-field.js';
import { lazyProcessWide } from '../process-wide.js';
import { randomWord, withRandom } from '../random.js';
import { base32ToHex, formatBase32, UPPER } from './base32.js';

const WORD = 0xfffff;
const EXPECTED = 'a ULID of 26 letters and digits, such as 01ARZ3NDEKTSV4RRFFQ69G5FAV';

const word = () => randomWord() & WORD;
const words = () => ({ a: word(), b: word(), c: word(), d: word() });
const state = lazyProcessWide('ulid', () => withRandom({ ms: Number.NEGATIVE_INFINITY }, words));
const checkMs = (ms: number) => checkTimeField('A ULID', ms, 0, 2 ** 48 - 1);

/** Unix milliseconds and 80 random bits, which count up within a millisecond. An id for a given `time` moves no state. */
export function ulid(options?: { time?: TimeInput }): string {
  const { time } = options ? checkOptions(options, 'ulid()', ['time']) : {};
  if (time !== undefined)
    return formatBase32(UPPER, checkMs(parseTime(time)), word(), word(), word(), word());
  const live = state();
  const now = Date.now();
  if (now > live.ms || !countUp(live))
    Object.assign(live, words(), { ms: checkMs(Math.max(now, live.ms + 1)) });
  return formatBase32(UPPER, live.ms, live.a, live.b, live.c, live.d);
}

/** False when all 80 bits have run over. */
function countUp(live: ReturnType<typeof words>): boolean {
  if (++live.d <= WORD) return true;
  live.d = 0;
  for (const name of ['c', 'b', 'a'] as const) {
    if (++live[name] <= WORD) return true;
    live[name] = 0;
  }
  return false;
}

/** Any usual spelling, to upper case. */
export function parseUlid(input: unknown): string {
  const text = unwrapPasted(input, EXPECTED);
  if (/^[0-7][0-9a-hjkmnp-tv-z]{25}$/i.test(text)) return text.toUpperCase();
  throw invalidId(input, EXPECTED);
}

/** The time at which a ULID was made. */
export function decodeUlid(id: string): { time: Date } {
  return { time: new Date(Number.parseInt(base32ToHex(parseUlid(id).toLowerCase()).slice(0, 12), 16)) };
}
