import { larger } from '../larger.js';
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
  /** What the generator will raise the counter to in any case. */
  startAbove: bigint;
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

/** The note as it should be now: the same object if it needs no write. */
export function nextNote(note: CounterNote | undefined, era: Era, state: CounterState): CounterNote {
  const isBehind = mayHaveLostGrants(note, era, state);
  if (note && !isBehind && isWindowOpen(note, state) && !isAboutToBeRaised(note, state)) return note;

  const earlierJump = BigInt(note?.floor ?? 0);
  const highestKnown = larger(larger(state.reached ?? 0n, state.startAbove), earlierJump);
  const floor = isBehind ? floorAfterLosses(highestKnown, note, era, state) : earlierJump;
  const window = nextUsageWindow(note, state, isBehind);
  return { losses: era.losses, floor: `${floor}`, value: `${larger(highestKnown, floor)}`, ...window };
}

function mayHaveLostGrants(note: CounterNote | undefined, era: Era, { reached, now }: CounterState): boolean {
  if (note) return note.losses < era.losses;
  const mayHaveExisted = reached !== undefined || now < era.since + FORGOTTEN_COUNTER_MS;
  return era.losses > 0 && mayHaveExisted;
}

const isWindowOpen = (note: CounterNote, { now }: CounterState) => now < note.at + WINDOW_MS;

/** Such a counter starts a new window, so that the rise is not taken for use. */
function isAboutToBeRaised(note: CounterNote, { reached = 0n, startAbove }: CounterState): boolean {
  return startAbove > larger(reached, BigInt(note.value));
}

/** One jump for each loss, since a later loss may have taken back the jump for an earlier one. */
function floorAfterLosses(
  from: bigint,
  note: CounterNote | undefined,
  era: Era,
  state: CounterState,
): bigint {
  const losses = BigInt(era.losses - (note?.losses ?? 0));
  return from + losses * jumpSize(note, state);
}

function nextUsageWindow(note: CounterNote | undefined, state: CounterState, isBehind: boolean) {
  const { now } = state;
  if (!note) return { at: now, rate: 0, born: now, total: 0 };
  const used = usedInWindow(note, state.reached);
  const measured = Math.ceil(used / Math.max(1, (now - note.at) / WINDOW_MS));
  // A window that was cut short, or lost some of its writes, shows too little use to lower the rate.
  const isPartial = isBehind || isWindowOpen(note, state);
  return {
    at: now,
    rate: isPartial ? Math.max(measured, note.rate) : measured,
    born: note.born,
    total: note.total + used,
  };
}

/** More than the store is likely to have granted and forgotten. docs/production.md states what it covers. */
export function jumpSize(note: CounterNote | undefined, { reached, now, jump }: CounterState): bigint {
  if (jump !== undefined) return jump;
  if (!note) return BigInt(MIN_JUMP);
  const used = usedInWindow(note, reached);
  const lagging = WINDOWS_COVERED * Math.max(used, note.rate);
  // A backup may be far older than any replica's lag, and all the time since the note may be lost.
  const average = (note.total + used) / Math.max(WINDOW_MS, now - note.born);
  return BigInt(Math.ceil(Math.max(MIN_JUMP, lagging, AVERAGES_COVERED * average * (now - note.at))));
}

function usedInWindow(note: CounterNote, reached = 0n): number {
  return Math.max(0, Number(reached - BigInt(note.value)));
}
