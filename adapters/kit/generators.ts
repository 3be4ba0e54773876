import { detailsOf } from '../../src/errors.js';
import { checkTimeout } from '../../src/input/options.js';
import { currentEra } from '../../src/recovery/era.js';
import type { LeaseStatus } from '../../src/snowflake/leased.js';
import { callStore, type StoreLink } from '../../src/store/call-store.js';
import type { KeyStore } from '../../src/store/key-store.js';
import type { BlockTickets } from '../../src/ticket/blocks.js';
import type { TicketGenerator } from '../../src/ticket/generator.js';
import { factsOf, fingerprint } from '../stores/place.js';
import { columnTickets } from './column-tickets.js';
import type { KeyField } from './key-field.js';
import type { KeyOptions } from './key-options.js';
import type { TicketChoice } from './key-spec.js';
import { Lazy } from './lazy.js';
import { counterName, type Scope } from './scope.js';
import { holdLease } from './shared-lease.js';
import type { TableAccess } from './table-access.js';

type Tickets = TicketGenerator & Partial<Pick<BlockTickets, 'stock' | 'batchInHand'>>;

const IDLE_MS = 300_000;
const MAX_SCOPES_KEPT = 1000;

/** The generators that need one database: a lease for all its tables, and a counter for each ticket column. */
export class StoreGenerators {
  /** Transactions begin without waiting for the store until then. */
  backOffUntil = 0;
  /** The schemas where the gapless table has been made. */
  readonly gaplessTables = new Set<string | undefined>();
  private readonly ownStore: Lazy<KeyStore>;
  private readonly hold = new Lazy(() => this.lease());
  private readonly tables = new Lazy(() => this.makeTables());
  private readonly tickets = new Map<string, Tickets>();
  /** The most recently used last. */
  private readonly scopedTickets = new Map<string, Tickets>();
  private readonly ticketKeys = new WeakMap<KeyField, string>();
  private usedLately = false;
  private idleTimer?: NodeJS.Timeout;

  constructor(
    openStore: () => Promise<KeyStore>,
    private readonly options: KeyOptions,
    private readonly staysLeased = false,
  ) {
    this.ownStore = new Lazy(openStore);
  }

  async snowflakes(count: number): Promise<bigint[]> {
    this.usedLately = true;
    return (this.hold.current ?? (await this.hold.get())).generator.nextBatchAsync(count);
  }

  /** Undefined if it would have to wait for the database. */
  snowflakeNow(): bigint | undefined {
    this.usedLately = true;
    try {
      return this.hold.current?.generator.next();
    } catch (error) {
      if (detailsOf(error).code === 'LEASE_EXPIRED') return undefined;
      throw error;
    }
  }

  /** Undefined unless that many are in hand. */
  ticketsNow(field: KeyField, count: number): bigint[] | undefined {
    return this.tickets.get(this.ticketKeys.get(field) ?? '')?.batchInHand?.(count);
  }

  leaseStatus(): LeaseStatus | undefined {
    return this.hold.current?.generator.status();
  }

  // Early callers each read the largest key on their own connection. Were they to share one read,
  // a transaction could end up waiting for a caller that is waiting for its connection.
  async ticketsOf(
    field: KeyField,
    choice: TicketChoice,
    access: TableAccess,
    scope: Scope = [],
  ): Promise<Tickets> {
    const { schema, table, column } = field.facts;
    const ofField = this.ticketKeys.get(field) ?? fingerprint(schema, table, column, field.max, choice);
    this.ticketKeys.set(field, ofField);
    const isScoped = scope.length > 0;
    const kept = isScoped ? this.scopedTickets : this.tickets;
    const key = isScoped ? ofField + counterName(field, choice, scope) : ofField;
    const opened = kept.get(key) ?? (await columnTickets(await this.link(), field, choice, access, scope));
    const tickets = kept.get(key) ?? opened;
    if (isScoped) kept.delete(key);
    kept.set(key, tickets);
    if (isScoped && kept.size > MAX_SCOPES_KEPT) kept.delete(kept.keys().next().value as string);
    return tickets;
  }

  /** Makes sure that the store answers and has its tables. */
  async openTables(): Promise<{ isPooled: boolean }> {
    return { isPooled: factsOf(await this.tables.get()).isPooled?.() ?? false };
  }

  /** Gives the lease back. The next key takes a new one. */
  async close(): Promise<void> {
    this.tickets.clear();
    this.scopedTickets.clear();
    this.gaplessTables.clear();
    this.backOffUntil = 0;
    const [store] = await Promise.all([this.ownStore.takeAway(), this.letLeaseGo(), this.tables.takeAway()]);
    store?.hangUp?.();
  }

  private async lease() {
    const hold = await holdLease({ ...this.options.lease, store: (await this.link()).store });
    if (!this.staysLeased) this.watchForIdleness();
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
    const link = await this.link();
    await callStore(link, async (call) => link.store.recovery?.readCounters('', call));
    await currentEra(link);
    return link.store;
  }

  private async link(): Promise<StoreLink> {
    const { store, lease } = this.options;
    return { store: store ?? (await this.ownStore.get()), timeoutMs: checkTimeout(lease?.timeoutMs) };
  }
}
