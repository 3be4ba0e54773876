import { KeyflakeError } from '../errors.js';
import { checkCount } from '../input/options.js';
import type { SnowflakeLayout } from './layout.js';
import type { Sequencer } from './sequencer.js';

export interface SnowflakeGenerator {
  readonly layout: SnowflakeLayout;
  readonly workerId: number;
  next(): bigint;
  nextString(): string;
  nextBatch(count: number): bigint[];
}

/** The synchronous calls of a generator. */
export class Generator implements SnowflakeGenerator {
  constructor(
    readonly layout: SnowflakeLayout,
    protected readonly sequencer: Sequencer,
  ) {}

  get workerId(): number {
    return this.sequencer.workerId;
  }

  next(): bigint {
    if (!this.sequencer.prepare()) throw this.outOfRange();
    return this.sequencer.take();
  }

  nextString(): string {
    return `${this.next()}`;
  }

  nextBatch(count: number): bigint[] {
    const ids: bigint[] = [];
    if (!this.sequencer.fill(ids, checkCount(count))) throw this.outOfRange();
    return ids;
  }

  protected outOfRange(cause?: unknown): KeyflakeError {
    return new KeyflakeError(
      'LEASE_EXPIRED',
      `The lease on worker id ${this.workerId} ran out before it could be renewed: the store was unreachable, the process was paused, or the clock jumped. Call nextAsync(), which waits for a renewal.`,
      { cause },
    );
  }
}
