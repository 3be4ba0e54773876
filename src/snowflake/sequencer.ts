// The state of a generator of snowflakes: its latest tick and sequence.
import { publish } from '../events.js';
import type { Runtime } from '../runtime.js';
import { pack } from './codec.js';
import { checkTick, layoutSignature, type SnowflakeLayout, startOfTick, tickAt } from './layout.js';
import { firstUnusedTick, markTickUsed, type UsedTicks } from './used-ticks.js';

/** A forward step smaller than this is not worth an event. */
const NOTABLE_STEP_MS = 1000;
/** Another generator of the process that is further ahead than this did not get there by a burst. */
const LONGEST_BURST_MS = 3000;

/** What `prepare` and `fill` return when no wait would help. */
export const OUT_OF_RANGE = Number.POSITIVE_INFINITY;

/** Picks the tick and sequence of each id, ascending, inside the range of time that it was allowed. */
export class Sequencer {
  workerId = 0;
  /** The tick of the latest id. */
  private tick = -1;
  private usedInProcess: UsedTicks = [];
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

  /** The timestamp that a range must pass: the latest id's, or later if the process has used the next ticks. */
  get neededUntil(): number {
    const wanted = Math.max(tickAt(this.layout, this.runtime.now()), this.tick + 1, this.firstAllowed);
    const unused = firstUnusedTick(this.usedInProcess, wanted);
    return unused > wanted ? startOfTick(this.layout, unused - 1) : this.usedUntil;
  }

  /** Allows the ticks that start in `(from, until]`, in place of any earlier range. */
  allow(workerId: number, from: number, until: number): void {
    this.firstAllowed = tickAt(this.layout, from) + 1;
    this.lastAllowed = tickAt(this.layout, until);
    // Only a later tick keeps ids ascending across a change of worker id.
    if (workerId !== this.workerId || this.tick < this.firstAllowed) this.left = 0;
    this.workerId = workerId;
    this.usedInProcess = this.runtime.usedTicks(`${layoutSignature(this.layout)}#${workerId}`);
  }

  /** Gets the next id ready for `take` and returns 0, or returns the milliseconds to wait first. */
  prepare(): number {
    const now = this.runtime.now();
    return now === this.checkedAt && this.left > 0 ? 0 : this.advance(now);
  }

  take(): bigint {
    this.left--;
    this.id += this.step;
    return this.id;
  }

  /** Appends ids until there are `count` and returns 0, or stops early and returns the wait. */
  fill(ids: bigint[], count: number): number {
    while (ids.length < count) {
      const wait = this.prepare();
      if (wait > 0) return wait;
      for (let run = Math.min(this.left, count - ids.length); run > 0; run--) ids.push(this.take());
    }
    return 0;
  }

  private advance(now: number): number {
    const elapsed = this.runtime.elapsed();
    const clockTick = checkTick(this.layout, tickAt(this.layout, now));
    this.reportStep(now, elapsed);
    if (clockTick > this.tick || this.left === 0) {
      const wanted = Math.max(clockTick, this.tick + 1, this.firstAllowed);
      const tick = firstUnusedTick(this.usedInProcess, wanted);
      if (tick > this.lastAllowed) return OUT_OF_RANGE;
      checkTick(this.layout, tick);
      if (tick === clockTick) this.paceOffset = now - elapsed;
      const wait = tick === clockTick ? 0 : this.waitBefore(tick, wanted, now, elapsed);
      if (wait > 0) return wait;
      this.open(tick);
    }
    this.checkedAt = now;
    return 0;
  }

  /** A tick ahead of the clock is opened no faster than time passes, even if the clock stands or goes back. */
  private waitBefore(tick: number, wanted: number, now: number, elapsed: number): number {
    const earliest = startOfTick(this.layout, tick) - this.maxDriftMs;
    const startsRange = wanted === this.firstAllowed && this.maxDriftMs > 0;
    const passesOthers = (tick - wanted) * this.layout.tickMs > LONGEST_BURST_MS;
    if (startsRange || passesOthers) {
      this.paceOffset = Math.max(now, earliest) - elapsed;
      return 0;
    }
    if (this.paceOffset === Number.NEGATIVE_INFINITY) this.paceOffset = now - elapsed;
    return earliest - Math.max(now, elapsed + this.paceOffset);
  }

  private open(tick: number): void {
    // A quiet generator starts each tick at random, so that id % n is even; a busy one needs all of it.
    const busy = this.tick >= 0 && this.left < this.capacity / 4;
    const sequence = busy ? 0 : Math.floor((this.runtime.random() * this.capacity) / 2);
    markTickUsed(this.usedInProcess, tick);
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
