// A counter's note records how fast it is used, and so how far it must jump after a loss.
import { larger, smaller } from '../larger.js';
import { type Era, withoutRestarts } from './era.js';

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
  /** The highest value that the counter is known to have had. Undefined for a new counter. */
  reached?: bigint;
  /** What the generator will raise the counter to in any case. */
  startAbove: bigint;
  now: number;
  /** The user's choice, in place of the estimate. */
  jump?: bigint;
  /** The counter's largest value. */
  max?: bigint;
  /** The tickets that this generator has reserved since it last looked at the note. */
  ownUse?: number;
  /** No process holds a block of it, so after a restored disk it has gone back together with its rows. */
  isStrict?: boolean;
  /** The largest key of the counter's table, unless something says that the table is being adopted. */
  unexplainedKey?: bigint;
}

export const WINDOW_MS = 60_000;
/** Below this, the keys of a table that has no counter are taken for a seed's. */
const SEEDED_KEYS = 1000n;
const MIN_JUMP = 5000;
const WINDOWS_COVERED = 10;
const AVERAGES_COVERED = 3;
/** For this long after a loss, a counter that the store lacks is taken to be one that it forgot. */
const FORGOTTEN_COUNTER_MS = 3_600_000;
/** A jump is taken back only by a loss that follows close on it, so a long history of losses adds no risk. */
const MAX_JUMPS = 3;
/** An estimate never takes more than this part of what a counter has left. */
const SHARE_OF_ROOM = 8n;
/** Blocks grow fourfold, so those in hand are at most this many times the keys used, and at most this in all. */
const BLOCKS_PER_KEY = 8n;
const MAX_IN_HAND = 2n ** 24n;
/** A generator that takes more than this, and more than the note's rate, tells the note at once. */
const UNTOLD_USE = 10_000;
/** So growth beyond what this many generators could take untold is no use: the counter was raised by hand. */
const BUSY_GENERATORS = 100;

/** The note as it should be now: the same object if it needs no write. */
export function nextNote(note: CounterNote | undefined, actual: Era, state: CounterState): CounterNote {
  const isNew = !note && state.reached === undefined;
  const era = state.isStrict || isNew ? withoutRestarts(actual) : actual;
  const isBehind = mayHaveLostGrants(note, era, state);
  if (note && !isBehind && isWindowOpen(note, state) && !isAboutToBeRaised(note, state))
    return hasUntoldUse(note, state.ownUse) ? withRate(note, usedInWindow(note, state)) : note;

  const earlierJump = BigInt(note?.floor ?? 0);
  const highestKnown = larger(larger(state.reached ?? 0n, state.startAbove), earlierJump);
  const floor = isBehind ? floorAfterLosses(highestKnown, note, era, state) : earlierJump;
  const window = nextUsageWindow(note, state, isBehind);
  const losses = isNew ? actual.losses : Math.max(era.losses, note?.losses ?? 0);
  return { losses, floor: `${floor}`, value: `${larger(highestKnown, floor)}`, ...window };
}

const withRate = (note: CounterNote, rate: number) => (rate > note.rate ? { ...note, rate } : note);

export const hasUntoldUse = (note: CounterNote, ownUse = 0) => ownUse > Math.max(UNTOLD_USE, note.rate);

function mayHaveLostGrants(note: CounterNote | undefined, era: Era, state: CounterState): boolean {
  if (note) return note.losses < era.losses;
  if (state.reached !== undefined) return era.losses > 0;
  const isSoonAfterLoss = era.losses > 0 && state.now < era.since + FORGOTTEN_COUNTER_MS;
  return isSoonAfterLoss || tableShowsLostCounter(era, state);
}

/** A table with tickets and no counter may have had its store dropped, or left behind in a move. */
function tableShowsLostCounter(era: Era, { unexplainedKey = 0n, isStrict }: CounterState): boolean {
  if (unexplainedKey === 0n) return false;
  if (era.extra?.isReplacement) return true;
  return !isStrict && (era.losses > 0 || unexplainedKey >= SEEDED_KEYS);
}

const isWindowOpen = (note: CounterNote, { now }: CounterState) => now < note.at + WINDOW_MS;

/** Such a counter starts a new window, so that the rise is not taken for use. */
function isAboutToBeRaised(note: CounterNote, { reached = 0n, startAbove }: CounterState): boolean {
  return startAbove > larger(reached, BigInt(note.value));
}

function floorAfterLosses(
  from: bigint,
  note: CounterNote | undefined,
  era: Era,
  state: CounterState,
): bigint {
  const distance = BigInt(jumpsNeeded(note, era, state)) * jumpSize(note, state);
  if (state.jump !== undefined || state.max === undefined) return from + distance;
  const limit = larger(BigInt(MIN_JUMP), (state.max - from) / SHARE_OF_ROOM);
  return from + smaller(distance, limit);
}

/** One for each loss, since a later loss may have taken back the jump for an earlier one. */
function jumpsNeeded(note: CounterNote | undefined, era: Era, { reached }: CounterState): number {
  if (note || reached !== undefined) return Math.min(MAX_JUMPS, era.losses - (note?.losses ?? 0));
  const wasMadeAfterLoss = era.losses > 1 && era.since < era.previousSince + FORGOTTEN_COUNTER_MS;
  return wasMadeAfterLoss ? 2 : 1;
}

function nextUsageWindow(note: CounterNote | undefined, state: CounterState, isBehind: boolean) {
  const { now } = state;
  if (!note) return { at: now, rate: 0, born: now, total: 0 };
  const used = usedInWindow(note, state);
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

/** More than the store is likely to have granted and forgotten. docs/reference/operations.md states what it covers. */
export function jumpSize(note: CounterNote | undefined, state: CounterState): bigint {
  const { reached, startAbove, now, jump } = state;
  if (jump !== undefined) return jump;
  // Rows that came without their counter may have been numbered by processes that still hold blocks.
  const inHand = reached === undefined ? smaller(BLOCKS_PER_KEY * startAbove, MAX_IN_HAND) : 0n;
  if (!note) return larger(BigInt(MIN_JUMP), inHand);
  const used = usedInWindow(note, state);
  const lagging = WINDOWS_COVERED * Math.max(used, note.rate);
  // A backup may be far older than any replica's lag, and all the time since the note may be lost.
  const average = (note.total + used) / Math.max(WINDOW_MS, now - note.born);
  return BigInt(Math.ceil(Math.max(MIN_JUMP, lagging, AVERAGES_COVERED * average * (now - note.at))));
}

function usedInWindow(note: CounterNote, { reached = 0n, ownUse = 0 }: CounterState): number {
  const growth = Math.max(0, Number(reached - BigInt(note.value)));
  const isRise = growth > BUSY_GENERATORS * Math.max(UNTOLD_USE, note.rate, ownUse);
  return isRise ? ownUse : growth;
}
