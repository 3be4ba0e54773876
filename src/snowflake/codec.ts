// Packs a snowflake's bits, and reads them back.
import { type IntegerId, parseIntegerId } from '../input/integer-id.js';
import { checkInteger } from '../input/options.js';
import { parseSpan, parseTime, type TimeInput } from '../input/time.js';
import {
  checkTick,
  checkWorkerId,
  finalTick,
  type LayoutInput,
  layoutIn,
  type SnowflakeLayout,
  startOfTick,
  tickAt,
} from './layout.js';

/** What a snowflake holds. */
export interface SnowflakeParts {
  /** To the layout's tick. */
  time: Date;
  /** Tells processes apart. */
  workerId: number;
  /** Tells apart the ids of one tick. */
  sequence: number;
}

export function pack(layout: SnowflakeLayout, tick: number, workerId: number, sequence: number): bigint {
  if (layout.stripeBits) {
    const ticks = 2 ** layout.stripeBits;
    const run = (BigInt(Math.floor(tick / ticks)) << BigInt(layout.workerBits)) | BigInt(workerId);
    return (
      (((run << BigInt(layout.stripeBits)) | BigInt(tick % ticks)) << BigInt(layout.sequenceBits)) |
      BigInt(sequence)
    );
  }
  const low = layout.workerLast
    ? sequence * 2 ** layout.workerBits + workerId
    : workerId * 2 ** layout.sequenceBits + sequence;
  return (BigInt(tick) << BigInt(layout.workerBits + layout.sequenceBits)) | BigInt(low);
}

export function largestSnowflake(layout: SnowflakeLayout): bigint {
  return (BigInt(finalTick(layout) + 1) << BigInt(layout.workerBits + layout.sequenceBits)) - 1n;
}

/** The time, worker id and sequence of a snowflake. An id does not say which layout made it, so give any but the default. */
export function decodeSnowflake(id: IntegerId, options: { layout?: LayoutInput } = {}): SnowflakeParts {
  const layout = layoutIn(options, 'decodeSnowflake()');
  const lowBits = layout.workerBits + layout.sequenceBits;
  const value = parseIntegerId(id, 2n ** BigInt(layout.timeBits + lowBits) - 1n);
  let rest = value;
  const take = (bits: number) => {
    const field = Number(BigInt.asUintN(bits, rest));
    rest >>= BigInt(bits);
    return field;
  };
  const { stripeBits = 0, workerLast } = layout;
  const lastWorkerId = workerLast ? take(layout.workerBits) : 0;
  const [sequence, tickInStripe] = [take(layout.sequenceBits), take(stripeBits)];
  const workerId = workerLast ? lastWorkerId : take(layout.workerBits);
  return {
    time: new Date(startOfTick(layout, Number(rest) * 2 ** stripeBits + tickInStripe)),
    workerId,
    sequence,
  };
}

/** The inverse of `decodeSnowflake`, for backfills. The same parts give the same id. */
export function encodeSnowflake(
  parts: { time: TimeInput; workerId: number; sequence: number },
  options: { layout?: LayoutInput } = {},
): bigint {
  const layout = layoutIn(options, 'encodeSnowflake()');
  return pack(
    layout,
    checkTick(layout, tickAt(layout, parseTime(parts?.time))),
    checkWorkerId(layout, parts.workerId),
    checkInteger('sequence', parts.sequence, 0, 2 ** layout.sequenceBits - 1),
  );
}

/**
 * The lowest and highest id of a time span. Both ends count, as in BETWEEN, and one that is left out is open.
 * A span in which no id can lie has `min` above `max`. Under a striped layout the bounds are those of whole
 * stripes, and `widened` gives their span if it is more than was asked for.
 */
export function snowflakeRange(
  from: TimeInput | undefined,
  to?: TimeInput,
  options: { layout?: LayoutInput } = {},
): { min: bigint; max: bigint; widened?: { from: Date; to: Date } } {
  const layout = layoutIn(options, 'snowflakeRange()');
  const [start, end] = parseSpan(from, to);
  const [first, last] = [
    Math.max(tickAt(layout, start), 0),
    Math.min(tickAt(layout, end), finalTick(layout)),
  ];
  if (first > last) return { min: 1n, max: 0n };
  const ticks = 2 ** (layout.stripeBits ?? 0);
  const [opening, after] = [first - (first % ticks), last - (last % ticks) + ticks];
  const bounds = { min: pack(layout, opening, 0, 0), max: pack(layout, after, 0, 0) - 1n };
  if (opening === first && after === last + 1) return bounds;
  return {
    ...bounds,
    widened: { from: new Date(startOfTick(layout, opening)), to: new Date(startOfTick(layout, after) - 1) },
  };
}
