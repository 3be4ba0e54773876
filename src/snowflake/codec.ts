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

export interface SnowflakeParts {
  time: Date;
  workerId: number;
  sequence: number;
}

export function pack(layout: SnowflakeLayout, tick: number, workerId: number, sequence: number): bigint {
  const low = layout.workerLast
    ? sequence * 2 ** layout.workerBits + workerId
    : workerId * 2 ** layout.sequenceBits + sequence;
  return (BigInt(tick) << BigInt(layout.workerBits + layout.sequenceBits)) | BigInt(low);
}

export function decodeSnowflake(id: IntegerId, options: { layout?: LayoutInput } = {}): SnowflakeParts {
  const layout = layoutIn(options, 'decodeSnowflake()');
  const lowBits = layout.workerBits + layout.sequenceBits;
  const value = parseIntegerId(id, 2n ** BigInt(layout.timeBits + lowBits) - 1n);
  const low = Number(BigInt.asUintN(lowBits, value));
  const divisor = 2 ** (layout.workerLast ? layout.workerBits : layout.sequenceBits);
  const [upper, lower] = [Math.floor(low / divisor), low % divisor];
  return {
    time: new Date(startOfTick(layout, Number(value >> BigInt(lowBits)))),
    workerId: layout.workerLast ? lower : upper,
    sequence: layout.workerLast ? upper : lower,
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
 * A span in which no id can lie has `min` above `max`.
 */
export function snowflakeRange(
  from: TimeInput | undefined,
  to?: TimeInput,
  options: { layout?: LayoutInput } = {},
): { min: bigint; max: bigint } {
  const layout = layoutIn(options, 'snowflakeRange()');
  const [start, end] = parseSpan(from, to);
  const [first, last] = [
    Math.max(tickAt(layout, start), 0),
    Math.min(tickAt(layout, end), finalTick(layout)),
  ];
  if (first > last) return { min: 1n, max: 0n };
  return { min: pack(layout, first, 0, 0), max: pack(layout, last + 1, 0, 0) - 1n };
}
