// Reserves tickets from a stored counter, and keeps them from repeating after it has gone back.
import { KeyflakeError } from '../errors.js';
import { publish } from '../events.js';
import { larger } from '../larger.js';
import { type CounterNote, hasUntoldUse, jumpSize, nextNote, WINDOW_MS } from '../recovery/counter-note.js';
import { type CurrentEra, currentEra, SETTLING_MS, type Suspicion } from '../recovery/era.js';
import { counterNoteKey, readNote } from '../recovery/notes.js';
import { refuseTwoPrimaries } from '../recovery/two-primaries.js';
import type { Runtime } from '../runtime.js';
import { callStore, refusedWrites, type StoreLink } from '../store/call-store.js';
import type { StoreRecovery } from '../store/key-store.js';
import type { TicketRun } from './generator.js';

export interface CounterSettings extends StoreLink {
  runtime: Runtime;
  name: string;
  /** Undefined if neither the user nor a table has said where the numbers in use end. */
  startAbove?: bigint;
  max: bigint;
  jump?: bigint;
  isStrict?: boolean;
  /** See `CounterState`. */
  unexplainedKey?: bigint;
  /** An era that the caller has just read, which saves the first review a round trip. */
  freshEra?: CurrentEra;
}

const MAX_ATTEMPTS = 100;
/** The process that decides a jump has this long to raise the counter, before that counts as a loss. */
const RAISE_PATIENCE_MS = 2000;
const RAISE_POLL_MS = 50;
/** Longer than the write that records a loss can take. */
const FRESH_LOSS_MS = 15_000;

/** One generator's dealings with a stored counter, which may go back. */
export class Counter {
  /** What the next write raises the counter to. Otherwise it raises nothing, which would hide a counter that went back. */
  private raiseTo: bigint;
  /** The highest value that the counter is known to have had, and the store's count of losses then. */
  private reached?: { value: bigint; losses: number };
  /** The floor of a jump that this generator has decided, and not yet carried out. */
  private ownJump?: bigint;
  private era?: CurrentEra;
  /** When the latest era that this generator has waited for began. */
  private settledEra?: number;
  private note?: CounterNote;
  private reviewDue = 0;
  private ownUse = 0;
  private suspicion?: Suspicion & { wentBackFrom?: bigint };
  private freshEra?: CurrentEra;
  private latestCall: Promise<unknown> = Promise.resolve();

  constructor(private readonly settings: CounterSettings) {
    this.raiseTo = settings.startAbove ?? 0n;
    this.freshEra = settings.freshEra;
  }

  /** Reserves up to `wanted` tickets, and at least one. All are above `floor`. */
  reserve(wanted: number, floor = 0n): Promise<TicketRun> {
    return this.inTurn(async () => {
      // The floor is not sent at first, since that would hide a counter that has gone back.
      const run = await this.reserveRun(wanted);
      const below = Number(larger(floor - run.first + 1n, 0n));
      if (below < run.count) return { ...run, first: run.first + BigInt(below), count: run.count - below };
      this.raiseTo = floor;
      return this.reserveRun(wanted);
    });
  }

  /** Moves the counter up to a number that is in use. True if it was not known to be above that. */
  raise(used: bigint): Promise<boolean> {
    return this.inTurn(async () => {
      if (used <= (this.reached?.value ?? 0n)) return false;
      await this.review();
      if (used <= (this.reached?.value ?? 0n)) return false;
      // If the write fails, the next one carries this out.
      this.raiseTo = larger(this.raiseTo, used);
      await this.reserveRun(0);
      return true;
    });
  }

  private inTurn<T>(call: () => Promise<T>): Promise<T> {
    const result = this.latestCall.then(call);
    this.latestCall = result.catch(() => {});
    return result;
  }

  /** Reserves as many as are left of `wanted`, or at least half of those. */
  private async reserveRun(wanted: number): Promise<TicketRun> {
    let count = wanted;
    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      const era = this.reviewedEra() ?? (await this.review());
      const { reached } = this;
      const last = await this.advance(count, era);
      if (last === undefined) count = await this.countAfterRefusal(count);
      else if (reached && last - BigInt(count) < reached.value) {
        this.suspicion = { losses: reached.losses, cause: 'evidence', wentBackFrom: reached.value };
        await this.review();
      } else return this.accept(last, count, era);
    }
    throw refusedWrites(this.settings.store, MAX_ATTEMPTS);
  }

  /** Undefined if a review is due. */
  private reviewedEra(): CurrentEra | undefined {
    return this.settings.runtime.elapsed() < this.reviewDue ? this.era : undefined;
  }

  /** A write is refused for another identity, and is then tried again as it was; or for want of room. */
  private async countAfterRefusal(count: number): Promise<number> {
    if ((await this.review()).guard !== undefined && this.hasRoomFor(count)) return count;
    if (count <= 1) throw exhausted(this.settings.name, this.settings.max);
    return Math.floor(count / 2);
  }

  private async accept(last: bigint, count: number, era: CurrentEra): Promise<TicketRun> {
    this.reached = { value: last, losses: era.losses };
    this.raiseTo = 0n;
    this.ownJump = undefined;
    this.ownUse += count;
    if (this.note && hasUntoldUse(this.note, this.ownUse)) await this.review();
    return { first: last - BigInt(count - 1), count, step: 1n };
  }

  private async advance(count: number, era: CurrentEra): Promise<bigint | undefined> {
    const { store, name, max } = this.settings;
    const advance = { name, count, floor: this.raiseTo, max };
    try {
      return await callStore(this.settings, (call) => store.advanceCounter(advance, call), era.guard);
    } catch (error) {
      // The jump may have been carried out, and is not to be made twice.
      if (this.ownJump !== undefined) this.ownJump = this.era = undefined;
      throw error;
    }
  }

  private hasRoomFor(count: number): boolean {
    return larger(this.reached?.value ?? 0n, this.raiseTo) + BigInt(count) <= this.settings.max;
  }

  /** Brings the counter's note up to date, and with it what the counter must be raised to. */
  private async review(): Promise<CurrentEra> {
    // Until this review has succeeded, nothing may be reserved: the counter may be known to be behind.
    this.era = undefined;
    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      const era = this.freshEra ?? (await currentEra(this.settings, this.suspicion));
      this.freshEra = undefined;
      if (era.guard === undefined) this.reviewDue = Number.POSITIVE_INFINITY;
      else if (!(await this.updateNote(era, attempt * RAISE_POLL_MS))) continue;
      this.passKnownGrants(this.suspicion?.wentBackFrom ?? 0n);
      this.suspicion = undefined;
      this.era = era;
      return era;
    }
    throw refusedWrites(this.settings.store, MAX_ATTEMPTS);
  }

  /**
   * The note is a compare-and-set, so however many processes notice a loss, one decides the jump.
   * False if it must be read again.
   */
  private async updateNote(era: CurrentEra, waitedMs: number): Promise<boolean> {
    const { store, runtime, name, jump, max, isStrict, unexplainedKey } = this.settings;
    const { note, now, guard, replace, counters } = await readNote<CounterNote>(
      this.settings,
      counterNoteKey(name),
      name,
    );
    if (guard !== era.guard) return false;
    refuseTwoPrimaries(store.name, era.extra?.moves, now - era.since);
    if (this.mustSettle(era, now)) {
      this.settledEra = era.since;
      await runtime.sleep(SETTLING_MS);
      return false;
    }

    const stored = (counters ?? (await this.readCounters())).get(name);
    if (!note && stored === undefined) this.refuseIfLost(era);
    if (note && this.lacksOthersJump(note, era, stored)) {
      await this.waitForJump(era, Math.max(now - note.at, waitedMs));
      return false;
    }

    if (stored !== undefined && stored > (this.reached?.value ?? -1n))
      this.reached = { value: stored, losses: era.losses };
    const { reached, raiseTo: startAbove, ownUse } = this;
    const next = nextNote(note, era, {
      reached: reached?.value,
      startAbove,
      now,
      jump,
      max,
      ownUse,
      isStrict,
      unexplainedKey,
    });
    if (next !== note && !(await replace(next))) return false;

    if (BigInt(next.floor) !== BigInt(note?.floor ?? 0)) {
      this.ownJump = BigInt(next.floor);
      this.announceJump(larger(reached?.value ?? 0n, startAbove), this.ownJump);
    }
    this.adoptNote(next, stored, now);
    return true;
  }

  /** If another server still takes writes, news of a fresh loss must reach it, and its last writes reach us. */
  private mustSettle(era: CurrentEra, now: number): boolean {
    return now < era.since + FRESH_LOSS_MS && era.losses > 0 && this.settledEra !== era.since;
  }

  private readCounters(): Promise<Map<string, bigint>> {
    const recovery = this.settings.store.recovery as StoreRecovery;
    return callStore(this.settings, (call) => recovery.readCounters(this.settings.name, call));
  }

  /** For a counter of which the store knows nothing. In a store that has replaced a lost one, it may have been in use. */
  private refuseIfLost(era: CurrentEra): void {
    const { store, name, startAbove } = this.settings;
    if (era.extra?.isReplacement && !this.reached && startAbove === undefined)
      throw lostCounter(store.name, name);
  }

  /** Whether the counter is below a jump that another process has decided. */
  private lacksOthersJump(note: CounterNote, era: CurrentEra, stored = 0n): boolean {
    const floor = BigInt(note.floor);
    return (
      note.losses === era.losses && stored < floor && floor < this.settings.max && this.ownJump !== floor
    );
  }

  /** The other process is about to carry out its jump; or it has, and the counter has gone back since. */
  private async waitForJump(era: CurrentEra, waitedMs: number): Promise<void> {
    if (waitedMs < RAISE_PATIENCE_MS) await this.settings.runtime.sleep(RAISE_POLL_MS);
    else this.suspicion = { ...this.suspicion, losses: era.losses, cause: 'evidence' };
  }

  private adoptNote(note: CounterNote, stored: bigint | undefined, now: number): void {
    const wanted = larger(this.raiseTo, BigInt(note.floor));
    this.raiseTo = wanted > (stored ?? 0n) ? wanted : 0n;
    this.note = note;
    this.ownUse = 0;
    this.reviewDue = this.settings.runtime.elapsed() + Math.min(WINDOW_MS, note.at + WINDOW_MS - now);
  }

  /** For a store that keeps no notes, or a jump that the values which we saw prove too short. */
  private passKnownGrants(last: bigint): void {
    const { note } = this;
    if (larger(this.raiseTo, BigInt(note?.floor ?? 0)) >= last) return;
    const state = { reached: last, startAbove: last, now: note?.at ?? 0, jump: this.settings.jump };
    this.raiseTo = last + jumpSize(note, state);
    this.announceJump(last, this.raiseTo);
  }

  private announceJump(from: bigint, to: bigint): void {
    publish({ type: 'counter-jumped', counter: this.settings.name, from: `${from}`, to: `${to}` });
  }
}

function lostCounter(store: string, name: string): KeyflakeError {
  return new KeyflakeError(
    'STORE_LOST',
    `${store} has taken the place of a store that was deleted, or left out of a copy of the database. So counter "${name}" could repeat its tickets. Put the old file back, or set startAbove to the largest ticket in use, which is 0 for a new counter.`,
  );
}

export function exhausted(name: string, max: bigint): KeyflakeError {
  return new KeyflakeError(
    'COUNTER_EXHAUSTED',
    `Counter "${name}" has reached its maximum, ${max}. Widen the column and raise max, or move to another kind of key.`,
  );
}
