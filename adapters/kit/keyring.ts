import { detailsOf } from '../../src/errors.js';
import { checkTimeout } from '../../src/input/options.js';
import type { LeaseOptions } from '../../src/lease/settings.js';
import { processWide } from '../../src/process-wide.js';
import { currentEra } from '../../src/recovery/era.js';
import { callStore } from '../../src/store/call-store.js';
import type { KeyStore } from '../../src/store/key-store.js';
import type { TicketGenerator } from '../../src/ticket/generator.js';
import { factsOf, fingerprint } from '../stores/place.js';
import { columnTickets } from './column-tickets.js';
import { type KeySpec, LOCAL_GENERATORS, type TicketChoice } from './key-spec.js';
import type { Key } from './key-value.js';
import type { StoredKeys } from './largest-key.js';
import { Lazy } from './lazy.js';
import { holdLease } from './shared-lease.js';

export interface KeyOptions {
  /** Where leases and counters live. Default: the adapter's own database. */
  store?: KeyStore;
  lease?: Omit<LeaseOptions, 'store'>;
}

/** A column or field that gets keys. */
export interface KeyTarget {
  spec: KeySpec;
  /** `<table>.<column>`, the default name of its counter. */
  name: string;
  /** Tells apart tables of one name. */
  schema?: string;
  max?: bigint;
}

export type ReadStoredKeys = () => Promise<StoredKeys>;

export interface KeyringSource {
  /** The client whose closing ends the keyring. */
  owner: object;
  /** Tells apart the databases of one owner. */
  database?: unknown;
  openStore(): Promise<KeyStore>;
  /** Keeps the lease while idle, for callers that cannot wait for a new one. */
  staysLeased?: boolean;
}

const IDLE_MS = 300_000;
/** After a failure, transactions begin without waiting for the store for this long. */
const BACK_OFF_MS = 60_000;

const keyrings = () => processWide('keyrings', () => new WeakMap<object, Map<string, Keyring>>());

/** The same keyring for the same database and options, however often an adapter is set up on a client. */
export function keyringOf(source: KeyringSource, options: KeyOptions): Keyring {
  const owned = keyrings().get(source.owner) ?? new Map<string, Keyring>();
  const key = fingerprint(options.store ? factsOf(options.store).place : [source.database], options.lease);
  const keyring = owned.get(key) ?? new Keyring(source, options);
  keyrings().set(source.owner, owned.set(key, keyring));
  return keyring;
}

export async function closeKeyrings(owner: object): Promise<void> {
  await Promise.all([...(keyrings().get(owner)?.values() ?? [])].map((keyring) => keyring.close()));
}

/** The generators of one database: one lease for all its tables, and a counter for each ticket column. */
export class Keyring {
  private readonly ownStore = new Lazy(() => this.source.openStore());
  private readonly hold = new Lazy(() => this.lease());
  private readonly tables = new Lazy(() => this.makeTables());
  private readonly tickets = new Map<string, TicketGenerator>();
  private readonly ticketKeys = new WeakMap<KeyTarget, string>();
  private usedLately = false;
  private idleTimer?: NodeJS.Timeout;
  private backOffUntil = 0;

  constructor(
    private readonly source: KeyringSource,
    private readonly options: KeyOptions,
  ) {}

  async take(target: KeyTarget, count: number, readStored: ReadStoredKeys): Promise<Key[]> {
    const { spec } = target;
    switch (spec.kind) {
      case 'snowflake':
        this.usedLately = true;
        return (this.hold.current ?? (await this.hold.get())).generator.nextBatchAsync(count);
      case 'ticket':
        return (await this.ticketsOf(target, spec, readStored)).nextBatch(count);
      case 'custom':
        return spec.generator.nextBatchAsync?.(count) ?? spec.generator.nextBatch(count);
      default:
        return Array.from({ length: count }, () => LOCAL_GENERATORS[spec.kind]());
    }
  }

  /** For callers that cannot wait. Undefined if the key would need the database. */
  takeNow(spec: KeySpec): Key | undefined {
    try {
      return spec.kind === 'snowflake' ? this.hold.current?.generator.next() : localKey(spec);
    } catch (error) {
      if (detailsOf(error).code === 'LEASE_EXPIRED') return undefined;
      throw error;
    }
  }

  /**
   * Gets from the store what a transaction may need, before it takes a connection that a pooler
   * could not then give to the store. Never fails: the transaction may need no key.
   */
  async beforeTransaction<Target extends KeyTarget>(
    targets: Target[],
    readStored: (target: Target) => Promise<StoredKeys>,
  ): Promise<void> {
    if (performance.now() < this.backOffUntil) return;
    const snowflake = targets.find(({ spec }) => spec.kind === 'snowflake');
    try {
      if (snowflake) await this.take(snowflake, 1, () => readStored(snowflake));
      if (!targets.some(({ spec }) => spec.kind === 'ticket')) return;
      // Elsewhere a block would be reserved for nothing, and leave a gap.
      if (!factsOf(await this.tables.get()).isPooled?.()) return;
      for (const target of targets) {
        if (target.spec.kind !== 'ticket') continue;
        const tickets: TicketGenerator & { stock?(): Promise<void> } = await this.ticketsOf(
          target,
          target.spec,
          () => readStored(target),
        );
        await tickets.stock?.();
      }
    } catch {
      this.backOffUntil = performance.now() + BACK_OFF_MS;
    }
  }

  /** Gives the lease back. The next key takes a new one. */
  async close(): Promise<void> {
    this.tickets.clear();
    this.backOffUntil = 0;
    const [, , store] = await Promise.all([
      this.letLeaseGo(),
      this.tables.takeAway(),
      this.ownStore.takeAway(),
    ]);
    store?.hangUp?.();
  }

  private async lease() {
    const hold = await holdLease({ ...this.options.lease, store: await this.store() });
    if (!this.source.staysLeased) this.watchForIdleness();
    return hold;
  }

  private watchForIdleness(): void {
    clearTimeout(this.idleTimer);
    this.usedLately = false;
    const check = () => (this.usedLately ? this.watchForIdleness() : void this.letLeaseGo());
    this.idleTimer = setTimeout(check, IDLE_MS).unref();
  }

  private async letLeaseGo(): Promise<void> {
    const hold = await this.hold.takeAway();
    if (!this.hold.current) clearTimeout(this.idleTimer);
    await hold?.release();
  }

  /** Were a migration to make them in its transaction, the store could not use them until it ended. */
  private async makeTables(): Promise<KeyStore> {
    const link = { store: await this.store(), timeoutMs: checkTimeout(this.options.lease?.timeoutMs) };
    await callStore(link, async (call) => link.store.recovery?.readCounters('', call));
    await currentEra(link);
    return link.store;
  }

  // Early callers each read the largest key on their own connection. Were they to share one read,
  // a transaction could end up waiting for a caller that is waiting for its connection.
  private async ticketsOf(target: KeyTarget, choice: TicketChoice, readStored: ReadStoredKeys) {
    const key = this.ticketKeys.get(target) ?? fingerprint(target.schema, target.name, target.max, choice);
    this.ticketKeys.set(target, key);
    if (!this.tickets.has(key)) {
      const stored = await readStored();
      const opened = await columnTickets(
        await this.store(),
        target,
        choice,
        stored,
        this.options.lease?.timeoutMs,
      );
      if (!this.tickets.has(key)) this.tickets.set(key, opened);
    }
    return this.tickets.get(key) as TicketGenerator;
  }

  private async store(): Promise<KeyStore> {
    return this.options.store ?? this.ownStore.get();
  }
}

/** A key that needs neither a keyring nor a wait, if the spec has such. */
export function localKey(spec: KeySpec): Key | undefined {
  if (spec.type !== 'integer') return LOCAL_GENERATORS[spec.kind]();
  if (spec.kind === 'custom' && 'nextString' in spec.generator)
    return (spec.generator.nextBatch(1) as bigint[])[0];
  return undefined;
}
