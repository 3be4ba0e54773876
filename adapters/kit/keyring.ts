import { parseIntegerId } from '../../src/input/integer-id.js';
import type { LeaseOptions } from '../../src/lease/settings.js';
import { type LeasedSnowflake, leaseSnowflake } from '../../src/snowflake/leased.js';
import type { KeyStore } from '../../src/store/key-store.js';
import type { TicketGenerator } from '../../src/ticket/generator.js';
import { createTickets } from '../../src/ticket/tickets.js';
import { type KeySpec, LOCAL_GENERATORS, type TicketChoice } from './key-spec.js';
import type { Key } from './key-value.js';

export interface KeyOptions {
  /** Where leases and counters live. Default: the adapter's own database. */
  store?: KeyStore;
  lease?: Omit<LeaseOptions, 'store'>;
}

/** A column or field that gets keys. Its identity stands for its ticket generator. */
export interface KeyTarget {
  spec: KeySpec;
  /** `<table>.<column>`, the default name of its counter. */
  name: string;
  max?: bigint;
}

/** Reads the target's largest key, if it has any. */
export type LargestKey = () => Promise<unknown>;

/** The generators of one database: one lease for all its tables, and a counter for each ticket column. */
export class Keyring {
  private ownStore?: Promise<KeyStore>;
  private leasing?: Promise<LeasedSnowflake>;
  private leased?: LeasedSnowflake;
  private readonly tickets = new Map<KeyTarget, TicketGenerator>();

  constructor(
    private readonly openStore: () => Promise<KeyStore>,
    private readonly options: KeyOptions,
  ) {}

  async take(target: KeyTarget, count: number, largestKey: LargestKey): Promise<Key[]> {
    const { spec } = target;
    switch (spec.kind) {
      case 'snowflake':
        return (this.leased ?? (await this.lease())).nextBatchAsync(count);
      case 'ticket':
        return (this.tickets.get(target) ?? (await this.openTickets(target, spec, largestKey))).nextBatch(
          count,
        );
      case 'custom':
        return spec.generator.nextBatchAsync?.(count) ?? spec.generator.nextBatch(count);
      default:
        return Array.from({ length: count }, () => LOCAL_GENERATORS[spec.kind]());
    }
  }

  /** For callers that cannot wait. Undefined if the key would need the database. */
  takeNow(spec: KeySpec): Key | undefined {
    try {
      return spec.kind === 'snowflake' ? this.leased?.next() : localKey(spec);
    } catch (error) {
      if (Object(error).code === 'LEASE_EXPIRED') return undefined;
      throw error;
    }
  }

  /** Gives the lease back. The next key takes a new one. */
  async close(): Promise<void> {
    const { leasing, ownStore } = this;
    this.leasing = this.leased = this.ownStore = undefined;
    this.tickets.clear();
    await (await leasing?.catch(() => {}))?.close();
    await (await ownStore?.catch(() => {}))?.close();
  }

  private async lease(): Promise<LeasedSnowflake> {
    this.leasing ??= this.store().then((store) => leaseSnowflake({ ...this.options.lease, store }));
    const { leasing } = this;
    try {
      const leased = await leasing;
      if (this.leasing === leasing) this.leased = leased;
      return leased;
    } catch (error) {
      if (this.leasing === leasing) this.leasing = undefined;
      throw error;
    }
  }

  // Early callers each read the largest key on their own connection. Were they to share one read,
  // a transaction could end up waiting for a caller that is waiting for its connection.
  private async openTickets(target: KeyTarget, choice: TicketChoice, largestKey: LargestKey) {
    const stored = BigInt(String((await largestKey()) ?? 0));
    const asked = parseIntegerId(choice.startAbove ?? 0n);
    const store = await this.store();
    const tickets =
      this.tickets.get(target) ??
      createTickets({
        store,
        name: choice.counter ?? target.name,
        strict: choice.strict,
        startAbove: stored > asked ? stored : asked,
        max: target.max,
        timeoutMs: this.options.lease?.timeoutMs,
      });
    this.tickets.set(target, tickets);
    return tickets;
  }

  private async store(): Promise<KeyStore> {
    if (this.options.store) return this.options.store;
    this.ownStore ??= this.openStore().catch((error) => {
      this.ownStore = undefined;
      throw error;
    });
    return this.ownStore;
  }
}

/** A key that needs neither a keyring nor a wait, if the spec has such. */
export function localKey(spec: KeySpec): Key | undefined {
  if (spec.type !== 'integer') return LOCAL_GENERATORS[spec.kind]();
  if (spec.kind === 'custom' && 'nextString' in spec.generator)
    return (spec.generator.nextBatch(1) as bigint[])[0];
  return undefined;
}
