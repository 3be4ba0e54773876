// `leaseSnowflake`: snowflakes under a worker id from a store.
import { KeyflakeError } from '../errors.js';
import { publish } from '../events.js';
import { Lease } from '../lease/lease.js';
import { type LeaseOptions, type LeaseSettings, leaseSettings, MAX_DRIFT_MS } from '../lease/settings.js';
import { type Runtime, realRuntime } from '../runtime.js';
import { SequencedGenerator, type SnowflakeGenerator } from './generator.js';
import { checkTick, tickAt } from './layout.js';
import { OUT_OF_RANGE, Sequencer } from './sequencer.js';

/** The state of a lease, for a health check. */
export interface LeaseStatus {
  /** The one that is held. */
  workerId: number;
  /** Ids can be made until then with no renewal. */
  leasedUntil: Date;
  /** Why the latest renewal failed; gone once one has succeeded. */
  lastError?: KeyflakeError;
}

/** A generator of snowflakes whose worker id is leased. Close it on shutdown. */
export interface LeasedSnowflake extends SnowflakeGenerator {
  /** Like `next`, but waits for a renewal where `next` would throw LEASE_EXPIRED. */
  nextAsync(): Promise<bigint>;
  /** As `nextAsync`, for many. */
  nextBatchAsync(count: number): Promise<bigint[]>;
  /** The lease as it is now. It asks no database. */
  status(): LeaseStatus;
  /** Stops the generator and gives back the unused part of its lease. */
  close(): Promise<void>;
}

/**
 * A generator whose worker id, and each timestamp that it uses, is reserved in the store beforehand.
 *
 * @example
 * const ids = await leaseSnowflake({ store: postgresStore(pool) });
 * const id = ids.next();
 * await ids.close();
 */
export function leaseSnowflake(options: LeaseOptions): Promise<LeasedSnowflake> {
  return leaseSnowflakeOn(realRuntime, options);
}

export async function leaseSnowflakeOn(runtime: Runtime, options: LeaseOptions): Promise<LeasedSnowflake> {
  const settings = leaseSettings(options);
  checkTick(settings.layout, tickAt(settings.layout, runtime.now()));
  const generator = new LeasedGenerator(settings, runtime);
  await generator.start();
  return generator;
}

class LeasedGenerator extends SequencedGenerator implements LeasedSnowflake {
  readonly #lease: Lease;
  #renewal?: Promise<void>;
  #closing?: Promise<void>;
  #lastError?: KeyflakeError;
  #until = 0;
  #cancelTimer = () => {};

  constructor(
    private readonly settings: LeaseSettings,
    runtime: Runtime,
  ) {
    super(settings.layout, new Sequencer(settings.layout, runtime, MAX_DRIFT_MS), runtime);
    this.#lease = new Lease(settings, runtime);
  }

  async start(): Promise<void> {
    await this.#extend();
  }

  status(): LeaseStatus {
    return { workerId: this.workerId, leasedUntil: new Date(this.#until), lastError: this.#lastError };
  }

  close(): Promise<void> {
    this.#closing ??= this.#release();
    return this.#closing;
  }

  protected override pause(ms: number): Promise<void> {
    return ms === OUT_OF_RANGE ? this.#renewOnDemand() : super.pause(ms);
  }

  protected override outOfRange(): KeyflakeError {
    if (this.#closing) {
      return new KeyflakeError('CLOSED', 'This generator is closed. Call leaseSnowflake() for a new one.');
    }
    this.#renewInBackground();
    return super.outOfRange(this.#lastError);
  }

  async #renewOnDemand(): Promise<void> {
    if (this.#closing) throw this.outOfRange();
    if (!this.#renewal) return this.#renew();
    try {
      await this.#renewal;
    } catch {
      // A renewal begun before a pause may fail for that reason alone, so it earns a second try.
      await (this.#closing ?? this.#renew());
    }
  }

  #renewInBackground(): void {
    this.#renew().catch(() => {});
  }

  #renew(): Promise<void> {
    this.#renewal ??= this.#extend()
      .catch((error) => {
        this.#report(error);
        this.#renewIn(Math.min(1000, this.settings.leaseMs / 10));
        throw error;
      })
      .finally(() => {
        this.#renewal = undefined;
      });
    return this.#renewal;
  }

  async #extend(): Promise<void> {
    const { workerId, from, until } = await this.#lease.extend(this.sequencer.neededUntil);
    if (this.#closing) return;
    this.sequencer.allow(workerId, from, until);
    this.#until = until;
    this.#lastError = undefined;
    this.#renewIn(this.settings.leaseMs / 3);
  }

  #renewIn(ms: number): void {
    this.#cancelTimer();
    if (!this.#closing) this.#cancelTimer = this.runtime.setTimer(ms, () => this.#renewInBackground(), false);
  }

  async #release(): Promise<void> {
    this.sequencer.allow(this.workerId, Number.MAX_SAFE_INTEGER, Number.NEGATIVE_INFINITY);
    this.#cancelTimer();
    await this.#renewal?.catch(() => {});
    // A lease that is not given back simply runs out, which is no reason to fail a shutdown.
    await this.#lease.release(this.sequencer.usedUntil).catch((error) => this.#report(error));
    this.settings.store.hangUp?.();
  }

  #report(error: KeyflakeError): void {
    this.#lastError = error;
    publish({ type: 'lease-error', namespace: this.settings.namespace, error });
  }
}
