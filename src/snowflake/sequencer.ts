import { publish } from '../events.js';
import type { Runtime } from '../runtime.js';
import { pack } from './codec.js';
import { checkTick, type SnowflakeLayout, startOfTick, tickAt } from './layout.js';

/** A forward step smaller than this is not worth an event. */
const NOTABLE_STEP_MS = 1000;

/** Picks the tick and sequence of each id, ascending, inside the range of time that it was allowed. */
export class Sequencer {
  workerId = 0;
  /** The tick of the latest id. */
  private tick = -1;
  private firstAllowed = 0;
  private lastAllowed = -1;
  /** Ids left in the tick, as of the clock reading `checkedAt`. */
  private left = 0;
  private checkedAt = Number.NaN;
  private id = 0n;
  /** Added to the monotonic clock, gives what the wall clock would read had it not gone back. */
  private paceOffset = Number.NEGATIVE_INFINITY;
  private lastNow = Number.NaN;
  private lastElapsed = 0;
  private readonly step: bigint;
  private readonly capacity: number;

  constructor(
    private readonly layout: SnowflakeLayout,
    private readonly runtime: Runtime,
    private readonly maxDriftMs: number,
  ) {
    this.step = pack(layout, 0, 0, 1);
    this.capacity = 2 ** layout.sequenceBits;
  }

  /** The timestamp of the latest id. */
  get usedUntil(): number {
    return startOfTick(this.layout, this.tick);
  }

  /** Allows the ticks that start in `(from, until]`, in place of any earlier range. */
  allow(workerId: number, from: number, until: number): void {
    this.firstAllowed = tickAt(this.layout, from) + 1;
    this.lastAllowed = tickAt(this.layout, until);
    // Only a later tick keeps ids ascending across a change of worker id.
    if (workerId !== this.workerId || this.tick < this.firstAllowed) this.left = 0;
    this.workerId = workerId;
  }

  /** Gets the next id ready for `take`. False when it would lie outside the allowed range. */
  prepare(): boolean {
    const now = this.runtime.now();
    return (now === this.checkedAt && this.left > 0) || this.advance(now);
  }

  take(): bigint {
    this.left--;
    this.id += this.step;
    return this.id;
  }

  /** Appends ids until there are `count`. False when the allowed range ends first. */
  fill(ids: bigint[], count: number): boolean {
    while (ids.length < count) {
      if (!this.prepare()) return false;
      for (let run = Math.min(this.left, count - ids.length); run > 0; run--) ids.push(this.take());
    }
    return true;
  }

  private advance(now: number): boolean {
    const elapsed = this.runtime.elapsed();
    const clockTick = checkTick(this.layout, tickAt(this.layout, now));
    this.reportStep(now, elapsed);
    if (clockTick > this.tick || this.left === 0) {
      const tick = Math.max(clockTick, this.tick + 1, this.firstAllowed);
      if (tick > this.lastAllowed) return false;
      checkTick(this.layout, tick);
      const earliest = startOfTick(this.layout, tick) - this.maxDriftMs;
      if (tick === clockTick) this.paceOffset = now - elapsed;
      else if (tick === this.firstAllowed && this.maxDriftMs > 0)
        this.paceOffset = Math.max(now, earliest) - elapsed;
      if (tick > clockTick) this.waitUntil(earliest);
      this.open(tick);
    }
    this.checkedAt = now;
    return true;
  }

  private waitUntil(ms: number): void {
    for (;;) {
      const wait = ms - Math.max(this.runtime.now(), this.runtime.elapsed() + this.paceOffset);
      if (wait <= 0) return;
      this.runtime.block(wait);
    }
  }

  private open(tick: number): void {
    // A quiet generator starts each tick at random, so that id % n is even; a busy one needs all of it.
    const busy = this.tick >= 0 && this.left < this.capacity / 4;
    const sequence = busy ? 0 : Math.floor((this.runtime.random() * this.capacity) / 2);
    this.tick = tick;
    this.left = this.capacity - sequence;
    this.id = pack(this.layout, tick, this.workerId, sequence) - this.step;
  }

  private reportStep(now: number, elapsed: number): void {
    const stepMs = Math.round(now - this.lastNow - (elapsed - this.lastElapsed));
    const stepped = now < this.lastNow || (now !== this.lastNow && Math.abs(stepMs) >= NOTABLE_STEP_MS);
    this.lastNow = now;
    this.lastElapsed = elapsed;
    if (stepped) publish({ type: 'clock-step', workerId: this.workerId, stepMs });
  }
}
