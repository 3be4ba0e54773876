// UUIDs of versions 1 and 6, whose time counts from 1582.
import { checkOptions } from '../input/known-options.js';
import { invalidOption } from '../input/options.js';
import { parseTime, type TimeInput } from '../input/time.js';
import { checkTimeField } from '../input/time-field.js';
import { lazyProcessWide } from '../process-wide.js';
import { randomWord, withRandom } from '../random.js';
import { formatUuid } from './format.js';

/** The options of `uuidV1` and `uuidV6`. */
export interface GregorianUuidOptions {
  /** A MAC address. Without one the node is random, and tells nothing about the machine. */
  node?: string;
  /** Makes an id for another time than now, and moves no state. */
  time?: TimeInput;
}

export const GREGORIAN_EPOCH_MS = Date.UTC(1582, 9, 15);
export const INTERVALS_PER_MS = 10_000;
const LAST_MS = GREGORIAN_EPOCH_MS + Math.floor(2 ** 60 / INTERVALS_PER_MS) - 1;

const state = lazyProcessWide('uuid-gregorian', () =>
  withRandom({ ms: Number.NEGATIVE_INFINITY }, randomFields),
);

/** RFC 9562, 5.1. The low bits of the time come first, so these do not sort by time. */
export function uuidV1(options?: GregorianUuidOptions): string {
  return packGregorian(1, nextFields(options));
}

/** RFC 9562, 5.6: version 1 with the time in sorting order. Ascends within the process. */
export function uuidV6(options?: GregorianUuidOptions): string {
  return packGregorian(6, nextFields(options));
}

interface Fields {
  ms: number;
  /** 100 ns intervals within the millisecond, used as a counter (RFC 9562, 6.1). */
  interval: number;
  clockSequence: number;
  node: number;
}

export function packGregorian(version: 1 | 6, { ms, interval, clockSequence, node }: Fields): string {
  const time = BigInt(ms - GREGORIAN_EPOCH_MS) * BigInt(INTERVALS_PER_MS) + BigInt(interval);
  const bits = (shift: bigint, width: number) => Number(BigInt.asUintN(width, time >> shift));
  const [first, middle, last] =
    version === 1
      ? [bits(0n, 32), bits(32n, 16), bits(48n, 12)]
      : [bits(28n, 32), bits(12n, 16), bits(0n, 12)];
  return formatUuid(
    version,
    first,
    (middle << 16) | last,
    (clockSequence << 16) | (node / 2 ** 32),
    node | 0,
  );
}

function nextFields(options?: GregorianUuidOptions): Fields {
  const { node, time } = options ? checkOptions(options, 'A UUID of version 1 or 6', ['node', 'time']) : {};
  const fields = time === undefined ? step(Date.now()) : { ...randomFields(), ms: checkMs(parseTime(time)) };
  return node === undefined ? fields : { ...fields, node: parseMac(node) };
}

function step(now: number): Fields {
  const live = state();
  if (now > live.ms || ++live.interval === INTERVALS_PER_MS) {
    live.ms = checkMs(Math.max(now, live.ms + 1));
    live.interval = 0;
  }
  return live;
}

function randomFields(): Omit<Fields, 'ms'> {
  // The multicast bit marks a node that is no network card's (RFC 9562, 6.10).
  const node = ((randomWord() & 0xffff) | 0x100) * 2 ** 32 + randomWord();
  return { interval: randomWord() % INTERVALS_PER_MS, clockSequence: randomWord() & 0x3fff, node };
}

function parseMac(node: string): number {
  const digits = typeof node === 'string' && node.length < 40 ? node.replace(/[\s:.-]/g, '') : '';
  if (/^[0-9a-f]{12}$/i.test(digits)) return Number.parseInt(digits, 16);
  throw invalidOption('node', node, 'a MAC address such as 9f:6b:de:ce:d8:46');
}

function checkMs(ms: number): number {
  return checkTimeField('A UUIDv1 or v6', ms, GREGORIAN_EPOCH_MS, LAST_MS);
}
