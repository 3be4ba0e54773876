import type { Era } from './era.js';

/** How much a counter is used. Stored as JSON, so its shape is a format; integers are decimal text. */
export interface CounterNote {
  /** The store's count of losses that `floor` allows for. */
  losses: number;
  /** Where the latest jump went. Tickets are above it, whether or not the counter has got there. */
  floor: string;
  /** The start of the current window, and the counter's value then. */
  at: number;
  value: string;
  /** Tickets a minute in the window before. */
  rate: number;
  /** When the note began, and the tickets reserved from then to the current window. */
  born: number;
  total: number;
}

export interface CounterState {
  /** The stored value or, if higher, this generator's latest grant. Undefined for a new counter. */
  reached?: bigint;
  /** What the generator will raise the counter to in any case, such as `startAbove`. */
  floor: bigint;
  now: number;
  /** The user's choice, in place of the estimate. */
  jump?: bigint;
}

export const WINDOW_MS = 60_000;
const MIN_JUMP = 5000;
const WINDOWS_COVERED = 10;
const AVERAGES_COVERED = 3;
/** For this long after a loss, a counter that the store lacks is taken to be one that it forgot. */
const FORGOTTEN_COUNTER_MS = 3_600_000;

export const larger = (a: bigint, b: bigint) => (a > b ? a : b);

/** The note as it should be now: the same object if it needs no write. */
export function nextNote(note: CounterNote | undefined, era: Era, state: CounterState): CounterNote {
  const { now, reached } = state;
  const value = larger(larger(reached ?? 0n, state.floor), BigInt(note?.floor ?? 0));
  const mayBeBehind = note
    ? note.losses < era.losses
    : era.losses > 0 && (reached !== undefined || now < era.since + FORGOTTEN_COUNTER_MS);
  // A counter that is about to be raised by `startAbove` starts a window, so that the rise is not taken for use.
  const isRaised = note && state.floor > larger(reached ?? 0n, BigInt(note.value));
  if (note && !mayBeBehind && !isRaised && now < note.at + WINDOW_MS) return note;

  // One jump for each loss, since a later loss may have taken back the jump for an earlier one.
  const jumps = BigInt(era.losses - (note?.losses ?? 0));
  const floor = mayBeBehind ? value + jumps * jumpSize(note, state) : BigInt(note?.floor ?? 0);
  const used = usedInWindow(note, reached);
  const windows = Math.max(1, (now - (note?.at ?? now)) / WINDOW_MS);
  const isEarly = note && now < note.at + WINDOW_MS;
  return {
    losses: era.losses,
    floor: `${floor}`,
    at: now,
    value: `${larger(value, floor)}`,
    rate: Math.max(Math.ceil(used / windows), isEarly || mayBeBehind ? (note?.rate ?? 0) : 0),
    born: note?.born ?? now,
    total: (note?.total ?? 0) + used,
  };
}

/** More than the store is likely to have granted and forgotten. docs/production.md states what it covers. */
export function jumpSize(note: CounterNote | undefined, { reached, now, jump }: CounterState): bigint {
  if (jump !== undefined || !note) return jump ?? BigInt(MIN_JUMP);
  const used = usedInWindow(note, reached);
  const lagging = WINDOWS_COVERED * Math.max(used, note.rate);
  // A backup may be far older than any replica's lag, and all the time since the note may be lost.
  const average = (note.total + used) / Math.max(WINDOW_MS, now - note.born);
  return BigInt(Math.ceil(Math.max(MIN_JUMP, lagging, AVERAGES_COVERED * average * (now - note.at))));
}

function usedInWindow(note: CounterNote | undefined, reached = 0n): number {
  return note ? Math.max(0, Number(reached - BigInt(note.value))) : 0;
}
