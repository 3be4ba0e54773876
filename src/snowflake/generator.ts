// What leased and fixed generators of snowflakes share.
import { KeyflakeError } from '../errors.js';
import { checkCount } from '../input/options.js';
import type { Runtime } from '../runtime.js';
import type { SnowflakeLayout } from './layout.js';
import { OUT_OF_RANGE, type Sequencer } from './sequencer.js';

/** Makes snowflakes, each above the one before. */
export interface SnowflakeGenerator {
  /** How its ids share out their bits. */
  readonly layout: SnowflakeLayout;
  /** A leased one may change. */
  readonly workerId: number;
  /** One id. */
  next(): bigint;
  /** One id, as its digits. */
  nextString(): string;
  /** Up to 10,000,000 ids. */
  nextBatch(count: number): bigint[];
}

/** How many ids an async call makes before it lets other work run. */
const SLICE = 100_000;

export class SequencedGenerator implements SnowflakeGenerator {
  constructor(
    readonly layout: SnowflakeLayout,
    protected readonly sequencer: Sequencer,
    protected readonly runtime: Runtime,
  ) {}

  get workerId(): number {
    return this.sequencer.workerId;
  }

  next(): bigint {
    for (let wait = this.sequencer.prepare(); wait > 0; wait = this.sequencer.prepare()) this.block(wait);
    return this.sequencer.take();
  }

  nextString(): string {
    return `${this.next()}`;
  }

  nextBatch(count: number): bigint[] {
    checkCount(count);
    const ids: bigint[] = [];
    while (ids.length < count) this.block(this.sequencer.fill(ids, count));
    return ids;
  }

  async nextAsync(): Promise<bigint> {
    for (let wait = this.sequencer.prepare(); wait > 0; wait = this.sequencer.prepare())
      await this.pause(wait);
    return this.sequencer.take();
  }

  async nextBatchAsync(count: number): Promise<bigint[]> {
    checkCount(count);
    const ids: bigint[] = [];
    for (;;) {
      const wait = this.sequencer.fill(ids, Math.min(count, ids.length + SLICE));
      if (ids.length === count) return ids;
      await this.pause(wait);
    }
  }

  protected pause(ms: number): Promise<void> {
    return this.runtime.sleep(ms);
  }

  private block(ms: number): void {
    if (ms === OUT_OF_RANGE) throw this.outOfRange();
    if (ms > 0) this.runtime.block(ms);
  }

  protected outOfRange(cause?: unknown): KeyflakeError {
    return new KeyflakeError(
      'LEASE_EXPIRED',
      `The lease on worker id ${this.workerId} ran out before it could be renewed: the store was unreachable, the process was paused, or the clock jumped. Call nextAsync(), which waits for a renewal.`,
      { cause },
    );
  }
}
