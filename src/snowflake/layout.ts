// How a snowflake's bits are shared among time, worker id and sequence.
import { KeyflakeError } from '../errors.js';
import { checkOptions } from '../input/known-options.js';
import { checkChoice, checkInteger, invalidOption } from '../input/options.js';
import { parseTime, type TimeInput } from '../input/time.js';

/** How a snowflake's 63 bits are shared out. */
export interface SnowflakeLayout {
  /** Unix milliseconds at tick 0. */
  readonly epoch: number;
  /** The unit of its time. */
  readonly tickMs: number;
  /** They decide how long the layout lasts. */
  readonly timeBits: number;
  /** They decide how many processes can run at once. */
  readonly workerBits: number;
  /** They decide how many ids a process can make in a tick. */
  readonly sequenceBits: number;
  /** The worker id takes the lowest bits, below the sequence, as in Sonyflake. */
  readonly workerLast: boolean;
  /** This many low bits of the time go below the worker id, so that each worker's ids lie together. Absent for none. */
  readonly stripeBits?: number;
}

/** The name of a built-in layout. */
export type LayoutPreset =
  'default' | 'twitter' | 'discord' | 'instagram' | 'sonyflake' | 'sonyflake-v2' | 'safe53' | 'striped';

/** A preset, or the fields that differ from the default. `timeBits` defaults to what is left of 63. */
export type LayoutInput = LayoutPreset | (Partial<Omit<SnowflakeLayout, 'epoch'>> & { epoch?: TimeInput });

const DEFAULT: SnowflakeLayout = {
  epoch: Date.UTC(2020, 0, 1),
  tickMs: 1,
  timeBits: 41,
  workerBits: 10,
  sequenceBits: 12,
  workerLast: false,
};

const SONYFLAKE: SnowflakeLayout = {
  epoch: Date.UTC(2014, 8, 1),
  tickMs: 10,
  timeBits: 39,
  workerBits: 16,
  sequenceBits: 8,
  workerLast: true,
};

const PRESETS: Record<LayoutPreset, SnowflakeLayout> = {
  default: DEFAULT,
  twitter: { ...DEFAULT, epoch: 1288834974657 },
  discord: { ...DEFAULT, epoch: 1420070400000, timeBits: 42 },
  instagram: { ...DEFAULT, epoch: 1314220021721, workerBits: 13, sequenceBits: 10 },
  sonyflake: SONYFLAKE,
  'sonyflake-v2': { ...SONYFLAKE, epoch: Date.UTC(2025, 0, 1) },
  safe53: { ...DEFAULT, workerBits: 5, sequenceBits: 7 },
  striped: { ...DEFAULT, stripeBits: 18 },
};

export const LAYOUT_PRESETS = Object.keys(PRESETS) as LayoutPreset[];

const FIELDS = Object.keys(PRESETS.striped);

/** The option, and its fields for whoever gives one of them a level too high. */
export const LAYOUT_OPTIONS = ['layout', ...FIELDS.map((field) => `layout.${field}`)];

/** For functions whose only option is the layout. A generator may stand for its own. */
export function layoutIn(options: { layout?: LayoutInput } | undefined, owner: string): SnowflakeLayout {
  const isGenerator = 'nextBatch' in Object(options);
  return resolveLayout((isGenerator ? options : checkOptions(options, owner, LAYOUT_OPTIONS))?.layout);
}

export function resolveLayout(input: LayoutInput = 'default'): SnowflakeLayout {
  if (typeof input !== 'object' || input === null) {
    return Object.freeze(PRESETS[checkChoice('layout', input, LAYOUT_PRESETS)]);
  }
  checkOptions(input, 'The layout', FIELDS);
  const workerBits = checkInteger('workerBits', input.workerBits ?? DEFAULT.workerBits, 0, 20);
  const sequenceBits = checkInteger('sequenceBits', input.sequenceBits ?? DEFAULT.sequenceBits, 1, 24);
  const rest = 63 - workerBits - sequenceBits;
  const timeBits = checkInteger('timeBits', input.timeBits ?? Math.min(rest, 52), 1, 52);
  if (timeBits > rest + 1) {
    throw new KeyflakeError(
      'INVALID_OPTION',
      `The layout needs ${timeBits} + ${workerBits} + ${sequenceBits} bits, but an id has 64. Narrow timeBits, workerBits or sequenceBits.`,
    );
  }
  const stripeBits = checkInteger('stripeBits', input.stripeBits ?? 0, 0, Math.min(timeBits, rest) - 1);
  if (stripeBits > 0 && input.workerLast)
    throw invalidOption('stripeBits', stripeBits, 'left out with workerLast');
  return Object.freeze({
    epoch: parseTime(input.epoch ?? DEFAULT.epoch),
    tickMs: checkInteger('tickMs', input.tickMs ?? DEFAULT.tickMs, 1, 1000),
    timeBits,
    workerBits,
    sequenceBits,
    workerLast: Boolean(input.workerLast),
    ...(stripeBits > 0 && { stripeBits }),
  });
}

/** Stored in lease rows and compared as text, so this spelling is a format. */
export function layoutSignature(layout: SnowflakeLayout): string {
  const low = [`w${layout.workerBits}`, `s${layout.sequenceBits}`];
  if (layout.workerLast) low.reverse();
  const { stripeBits = 0 } = layout;
  if (stripeBits > 0) low.splice(1, 0, `t${stripeBits}`);
  return `t${layout.timeBits - stripeBits}.${low.join('.')}/${layout.tickMs}ms@${layout.epoch}`;
}

export function layoutOfSignature(signature: string): SnowflakeLayout {
  const numberAfter = (mark: string) => Number(new RegExp(`${mark}(-?\\d+)`).exec(signature)?.[1] ?? 0);
  const stripeBits = numberAfter('\\.t');
  return resolveLayout({
    epoch: new Date(numberAfter('@')),
    tickMs: numberAfter('/'),
    timeBits: numberAfter('^t') + stripeBits,
    workerBits: numberAfter('w'),
    sequenceBits: numberAfter('\\.s'),
    workerLast: /w\d+\//.test(signature),
    stripeBits,
  });
}

export function tickAt(layout: SnowflakeLayout, ms: number): number {
  return Math.floor((ms - layout.epoch) / layout.tickMs);
}

export function startOfTick(layout: SnowflakeLayout, tick: number): number {
  return layout.epoch + tick * layout.tickMs;
}

/** The last tick whose ids fit both the layout and a signed BIGINT. */
export function finalTick(layout: SnowflakeLayout): number {
  return 2 ** Math.min(layout.timeBits, 63 - layout.workerBits - layout.sequenceBits) - 1;
}

export function checkWorkerId(layout: SnowflakeLayout, workerId: unknown, name = 'workerId'): number {
  return checkInteger(name, workerId, 0, 2 ** layout.workerBits - 1);
}

export function checkTick(layout: SnowflakeLayout, tick: number): number {
  const iso = (at: number) => new Date(startOfTick(layout, at)).toJSON();
  if (tick < 0) {
    throw new KeyflakeError(
      'CLOCK_BEFORE_EPOCH',
      `The time ${iso(tick)} is before the layout's epoch, ${iso(0)}. Correct the time, or use a layout with an earlier epoch.`,
    );
  }
  if (tick > finalTick(layout)) {
    throw new KeyflakeError(
      'TIME_EXHAUSTED',
      `The layout's time bits end at ${iso(finalTick(layout))}, and the time is ${iso(tick)}. Correct the time, or use a layout with more timeBits or a later epoch.`,
    );
  }
  return tick;
}
