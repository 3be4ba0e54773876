// UUIDs of version 7.
import { checkOptions } from '../input/known-options.js';
import { parseTime, type TimeInput } from '../input/time.js';
import { checkTimeField } from '../input/time-field.js';
import { lazyProcessWide } from '../process-wide.js';
import { randomWord } from '../random.js';
import { formatUuid } from './format.js';

const MAX_COUNTER = 2 ** 26 - 1;

const state = lazyProcessWide('uuid-v7', () => ({ ms: Number.NEGATIVE_INFINITY, counter: 0 }));

/**
 * Unix milliseconds, a 26-bit counter and 48 random bits (RFC 9562, 5.7 and 6.2, method 1).
 * Ascends within the process. An id for a given `time` is random below the time, and moves no state.
 */
export function uuidV7(options?: { time?: TimeInput }): string {
  if (options) checkOptions(options, 'uuidV7()', ['time']);
  if (options?.time !== undefined) {
    return packV7(checkMs(parseTime(options.time)), randomWord() & MAX_COUNTER, randomWord(), randomWord());
  }
  const { ms, counter } = stepV7();
  return packV7(ms, counter, randomWord(), randomWord());
}

/** The time and counter of the process's next id. */
export function stepV7(): Readonly<{ ms: number; counter: number }> {
  const live = state();
  const now = Date.now();
  if (now > live.ms || live.counter === MAX_COUNTER) {
    live.ms = checkMs(Math.max(now, live.ms + 1));
    // The top bit starts clear, so that the counter has room to count.
    live.counter = randomWord() >>> 7;
  } else {
    live.counter++;
  }
  return live;
}

export function packV7(ms: number, counter: number, random16: number, random32: number): string {
  const third = ((counter & 0x3fff) << 16) | (random16 & 0xffff);
  return formatUuid(7, (ms / 0x10000) | 0, (ms << 16) | (counter >>> 14), third, random32 | 0);
}

function checkMs(ms: number): number {
  return checkTimeField('A UUIDv7', ms, 0, 2 ** 48 - 1);
}
