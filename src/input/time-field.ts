// Checks that a time fits into an id.
import { KeyflakeError } from '../errors.js';

/** Refuses a time that an id's field cannot hold. The bounds are Unix milliseconds, both included. */
export function checkTimeField(kind: string, ms: number, first: number, last: number): number {
  if (ms >= first && ms <= last) return ms;
  const iso = (time: number) => new Date(time).toJSON();
  throw new KeyflakeError(
    ms < first ? 'CLOCK_BEFORE_EPOCH' : 'TIME_EXHAUSTED',
    `${kind} holds times from ${iso(first)} to ${iso(last)}, and the time is ${iso(ms)}. Correct the clock or the time given.`,
  );
}
