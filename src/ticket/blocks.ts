// Tickets in blocks, which need a round trip only now and then.
import { checkCount } from '../input/options.js';
import type { Runtime } from '../runtime.js';
import type { Reserve, TicketGenerator, TicketRun } from './generator.js';

const MIN_BLOCK = 16;
const MAX_BLOCK = 2 ** 20;
const GROW_UNDER_MS = 1000;
const SHRINK_OVER_MS = 10_000;

/** Hands out reserved blocks, fetching the next when half of the last is gone. */
export class BlockTickets implements TicketGenerator {
  private blocks: TicketRun[] = [];
  private inHand = 0;
  /** What waiting callers need, so that one fetch serves them all. */
  private wanted = 0;
  private size = MIN_BLOCK;
  private prefetchAt = -1;
  private fetchedAt?: number;
  private fetching?: Promise<void>;

  constructor(
    private readonly reserve: Reserve,
    private readonly runtime: Runtime,
  ) {}

  async next(): Promise<bigint> {
    while (this.inHand === 0) await this.waitForBlock(1);
    return this.take();
  }

  async nextBatch(count: number): Promise<bigint[]> {
    checkCount(count);
    while (this.inHand < count) await this.waitForBlock(count);
    return Array.from({ length: count }, () => this.take());
  }

  get runsInHand(): readonly TicketRun[] {
    return this.blocks;
  }

  /** Undefined unless that many are in hand. */
  takeInHand(count: number): bigint[] | undefined {
    return this.inHand >= count ? Array.from({ length: count }, () => this.take()) : undefined;
  }

  /** The same, for a caller that cannot wait. If there are too few, a fetch is begun for its next try. */
  batchInHand(count: number): bigint[] | undefined {
    const tickets = this.takeInHand(count);
    if (!tickets) this.waitForBlock(count).catch(() => {});
    return tickets;
  }

  /** Waits until there are tickets in hand and no fetch is under way. */
  async stock(): Promise<void> {
    await (this.inHand === 0 ? this.fetch() : this.fetching);
  }

  /** In each block, skips to just after the largest of these that it holds. Other blocks stay as they are. */
  skipOver(used: bigint[]): void {
    this.discard(({ first, count }) => {
      const end = first + BigInt(count);
      return used.reduce((last, each) => (each < end && each > last ? each : last), 0n);
    });
  }

  /** Gives up every ticket in hand that is not above `last`. */
  skipPast(last: bigint): void {
    this.discard(() => last);
  }

  /** Fetches another block, whatever is in hand. */
  async restock(): Promise<void> {
    await this.fetching;
    await this.fetch();
  }

  /** `lastOf` gives the highest ticket that a block is to lose. */
  private discard(lastOf: (block: TicketRun) => bigint): void {
    for (const block of this.blocks) {
      const lost = Math.min(block.count, Math.max(0, Number(lastOf(block) - block.first) + 1));
      block.first += BigInt(lost);
      block.count -= lost;
      this.inHand -= lost;
    }
    this.blocks = this.blocks.filter(({ count }) => count > 0);
  }

  private take(): bigint {
    const block = this.blocks[0] as TicketRun;
    const ticket = block.first;
    block.first += block.step;
    if (--block.count === 0) this.blocks.shift();
    if (--this.inHand <= this.prefetchAt) {
      // Tried once for each block. If it fails, the caller who finds none left tries again and is told.
      this.prefetchAt = -1;
      this.fetch().catch(() => {});
    }
    return ticket;
  }

  private async waitForBlock(count: number): Promise<void> {
    this.wanted += count;
    try {
      await this.fetch();
    } finally {
      this.wanted -= count;
    }
  }

  private fetch(): Promise<void> {
    this.fetching ??= this.fetchBlock().finally(() => {
      this.fetching = undefined;
    });
    return this.fetching;
  }

  private async fetchBlock(): Promise<void> {
    const size = this.nextSize();
    const block = await this.reserve(Math.max(size, this.wanted - this.inHand));
    this.blocks.push(block);
    this.inHand += block.count;
    this.prefetchAt = block.count / 2;
    this.size = size;
    this.fetchedAt = this.runtime.elapsed();
  }

  /** Aims at a block every few seconds: rare round trips, and a small gap after a crash. */
  private nextSize(): number {
    if (this.fetchedAt === undefined) return this.size;
    const lasted = this.runtime.elapsed() - this.fetchedAt;
    if (lasted < GROW_UNDER_MS) return Math.min(this.size * 4, MAX_BLOCK);
    return Math.max(Math.floor(this.size * Math.min(1, SHRINK_OVER_MS / lasted)), MIN_BLOCK);
  }
}
