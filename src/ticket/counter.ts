import { KeyflakeError } from '../errors.js';
import { publish } from '../events.js';
import { larger } from '../larger.js';
import { type CounterNote, jumpSize, nextNote, WINDOW_MS } from '../recovery/counter-note.js';
import { currentEra, type Era, type Suspicion } from '../recovery/era.js';
import { counterNoteKey, readNote } from '../recovery/notes.js';
import type { Runtime } from '../runtime.js';
import { callStore, refusedWrites, type StoreLink } from '../store/call-store.js';
import type { StoreRecovery } from '../store/key-store.js';
import type { TicketRun } from './generator.js';

export interface CounterSettings extends StoreLink {
  runtime: Runtime;
  name: string;
  startAbove: bigint;
  max: bigint;
  jump?: bigint;
}

const MAX_ATTEMPTS = 100;

/** One generator's dealings with a stored counter, which may go back. Calls must not overlap. */
export class Counter {
  /** Every ticket is above this. */
  private floor: bigint;
  private latestGrant?: { last: bigint; losses: number };
  private era?: Era;
  private note?: CounterNote;
  private reviewDue = 0;
  private suspicion?: Suspicion;

  constructor(private readonly settings: CounterSettings) {
    this.floor = settings.startAbove;
  }

  /** Reserves as many as are left of `wanted`, or at least half of those. */
  async reserve(wanted: number): Promise<TicketRun> {
    const { store, runtime, name, max } = this.settings;
    let count = wanted;
    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      const era = this.era && runtime.elapsed() < this.reviewDue ? this.era : await this.review();
      const { latestGrant } = this;
      // One below our own latest ticket: a run that starts there shows that the counter went back.
      const floor = larger(this.floor, (latestGrant?.last ?? 0n) - 1n);
      const advance = { name, count, floor, max };
      const last = await callStore(
        this.settings,
        (call) => store.advanceCounter(advance, call),
        era.identity,
      );
      if (last === undefined) {
        // Refused for another identity, or for want of room.
        if ((await this.review()).identity !== era.identity) continue;
        if (count === 1) throw exhausted(name, max);
        count = Math.floor(count / 2);
      } else if (latestGrant && last - BigInt(count) < latestGrant.last) {
        await this.review({ losses: latestGrant.losses, cause: 'evidence' });
      } else {
        this.latestGrant = { last, losses: era.losses };
        return { first: last - BigInt(count - 1), count, step: 1n };
      }
    }
    throw refusedWrites(store, MAX_ATTEMPTS);
  }

  /** Brings the counter's note up to date, and with it the floor. */
  private async review(suspicion?: Suspicion): Promise<Era> {
    // Until this review has succeeded, nothing may be reserved: the counter may be known to be behind.
    this.era = undefined;
    this.suspicion ??= suspicion;
    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      const era = await currentEra(this.settings, this.suspicion);
      if (era.identity === undefined) this.reviewDue = Number.POSITIVE_INFINITY;
      else if (!(await this.updateNote(era))) continue;
      if (this.suspicion) this.passOwnGrants();
      this.suspicion = undefined;
      this.era = era;
      return era;
    }
    throw refusedWrites(this.settings.store, MAX_ATTEMPTS);
  }

  /** The note is a compare-and-set, so however many processes notice a loss, one decides the jump. */
  private async updateNote(era: Era): Promise<boolean> {
    const { store, runtime, name, jump } = this.settings;
    const recovery = store.recovery as StoreRecovery;
    const { note, now, identity, replace } = await readNote<CounterNote>(this.settings, counterNoteKey(name));
    if (identity !== era.identity) return false;
    const read = (await callStore(this.settings, (call) => recovery.readCounters(name, call))).get(name);
    const reached = this.latestGrant ? larger(read ?? 0n, this.latestGrant.last) : read;
    const next = nextNote(note, era, { reached, startAbove: this.floor, now, jump });
    if (next !== note && !(await replace(next))) return false;
    if (next.floor !== (note?.floor ?? '0'))
      this.announceJump(larger(reached ?? 0n, this.floor), BigInt(next.floor));
    this.note = next;
    this.floor = larger(this.floor, BigInt(next.floor));
    this.reviewDue = runtime.elapsed() + Math.min(WINDOW_MS, next.at + WINDOW_MS - now);
    return true;
  }

  /** For a store that keeps no notes, or a jump that our own grants prove too short. */
  private passOwnGrants(): void {
    const last = this.latestGrant?.last ?? 0n;
    if (this.floor >= last) return;
    const { note } = this;
    this.floor = last + jumpSize(note, { startAbove: last, now: note?.at ?? 0, jump: this.settings.jump });
    this.announceJump(last, this.floor);
  }

  private announceJump(from: bigint, to: bigint): void {
    publish({ type: 'counter-jumped', counter: this.settings.name, from: `${from}`, to: `${to}` });
  }
}

export function exhausted(name: string, max: bigint): KeyflakeError {
  return new KeyflakeError(
    'COUNTER_EXHAUSTED',
    `Counter "${name}" has reached its maximum, ${max}. Widen the column and raise max, or move to another kind of key.`,
  );
}
