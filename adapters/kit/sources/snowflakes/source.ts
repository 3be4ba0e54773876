// The source of leased snowflakes.
import type { LeaseOptions } from '../../../../src/lease/settings.js';
import { platform } from '../../../../src/platform/node.js';
import { Lazy } from '../lazy.js';
import { trySnowflakes } from '../local.js';
import type { KeySource } from '../source.js';
import { holdLease } from './shared-lease.js';

const IDLE_MS = 300_000;

/** The snowflakes of all the tables of a client. The lease is taken by the first, and given back when idle. */
export class SnowflakeSource implements KeySource {
  private readonly lease = new Lazy(() => this.takeLease());
  private isUsedLately = false;
  private idleTimer?: NodeJS.Timeout;

  constructor(
    private readonly leaseOptions: () => Promise<LeaseOptions>,
    private readonly staysLeased = false,
  ) {}

  async take({ count }: { count: number }): Promise<bigint[]> {
    this.isUsedLately = true;
    return (this.lease.current ?? (await this.lease.get())).generator.nextBatchAsync(count);
  }

  tryTake(count: number): bigint[] | undefined {
    this.isUsedLately = true;
    return this.lease.current && trySnowflakes(this.lease.current.generator, count);
  }

  connect(): Promise<unknown> {
    return this.lease.get();
  }

  /** Making an id also renews a lease that has run out. */
  async prepare(): Promise<void> {
    await this.take({ count: 1 });
  }

  status() {
    return this.lease.current?.generator.status();
  }

  async releaseLease(): Promise<void> {
    const lease = await this.lease.takeAway();
    if (!this.lease.current) clearTimeout(this.idleTimer);
    await lease?.release();
  }

  private async takeLease() {
    const lease = await holdLease(await this.leaseOptions());
    if (!this.staysLeased) this.watchForIdleness();
    return lease;
  }

  private watchForIdleness(): void {
    clearTimeout(this.idleTimer);
    this.isUsedLately = false;
    const check = () => (this.isUsedLately ? this.watchForIdleness() : void this.releaseLease());
    this.idleTimer = setTimeout(check, IDLE_MS);
    platform.unref(this.idleTimer);
  }
}
