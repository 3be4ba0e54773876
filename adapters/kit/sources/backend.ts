import type { KeyflakeError } from '../../../src/errors.js';
import { checkTimeout } from '../../../src/input/options.js';
import { releaseWide } from '../../../src/process-wide.js';
import { currentEra } from '../../../src/recovery/era.js';
import { callStore, type StoreLink } from '../../../src/store/call-store.js';
import type { KeyStore } from '../../../src/store/key-store.js';
import type { BlockTickets } from '../../../src/ticket/blocks.js';
import type { TicketGenerator } from '../../../src/ticket/generator.js';
import { factsOf, fingerprint } from '../../stores/place.js';
import type { KeyField } from '../keys/field.js';
import type { KeyOptions } from '../options.js';
import { Lazy } from './lazy.js';
import { SnowflakeSource } from './snowflakes.js';

/** What an adapter says of its library's client. */
export interface ClientInfo {
  /** Keys with the same client and options share a lease and counters, and close together. */
  client: object;
  /** Tells apart the databases of one client. */
  database?: unknown;
  /** The schema or database that the client was told to use. Tables outside it get a warning. */
  home?: string;
  /** Whether another object, given to `useTestKeys`, stands for this client. */
  isClient?(other: object): boolean;
  /** Opens the store for a user who gave none. */
  store(): Promise<KeyStore>;
  /** Keeps the lease while idle, for an adapter that relies on `tryFill`. */
  staysLeased?: boolean;
  /** Has `ready` reserve a block of tickets, for an adapter that relies on `tryFill`. */
  stocksTickets?: boolean;
}

export type Tickets = TicketGenerator & Partial<Pick<BlockTickets, 'stock' | 'batchInHand'>>;

const backends = releaseWide('backends', () => new WeakMap<object, Map<string, Backend>>());

export function backendOf(info: ClientInfo, { store, lease }: KeyOptions): Backend {
  const ofClient = backends.get(info.client) ?? new Map<string, Backend>();
  const key = fingerprint(store ? factsOf(store).place : [info.database], lease);
  const backend = ofClient.get(key) ?? new Backend(info, { store, lease });
  backends.set(info.client, ofClient.set(key, backend));
  return backend;
}

export async function closeBackends(client: object): Promise<void> {
  await Promise.all([...(backends.get(client)?.values() ?? [])].map((backend) => backend.close()));
}

/** What one client holds of one store: a connection, a lease, and the counters that it has opened. */
export class Backend {
  readonly snowflakes: SnowflakeSource;
  readonly tickets = new Map<string, Tickets>();
  /** The most recently used last. */
  readonly scopedTickets = new Map<string, Tickets>();
  /** The columns that take from each counter that the user has named. */
  readonly counterUsers = new Map<string, Map<string, KeyField>>();
  /** The schemas that are known to have the gapless table. */
  readonly gaplessSchemas = new Set<string | undefined>();
  /** Resolves once the store answers and has its tables. */
  readonly readyStore = new Lazy(() => this.makeTables());
  readonly defaultStore: Lazy<KeyStore>;
  /** Transactions begin without waiting for the store until then. */
  backOffUntil = 0;
  lastError?: KeyflakeError;

  constructor(
    info: ClientInfo,
    private readonly options: KeyOptions,
  ) {
    this.defaultStore = new Lazy(() => info.store());
    const leaseOptions = async () => ({ ...options.lease, store: (await this.link()).store });
    this.snowflakes = new SnowflakeSource(leaseOptions, info.staysLeased);
  }

  async link(store = this.options.store): Promise<StoreLink> {
    return {
      store: store ?? (await this.defaultStore.get()),
      timeoutMs: checkTimeout(this.options.lease?.timeoutMs),
    };
  }

  /** Gives the lease back. The next key takes a new one. */
  async close(): Promise<void> {
    for (const opened of [this.tickets, this.scopedTickets, this.gaplessSchemas]) opened.clear();
    this.backOffUntil = 0;
    const [store] = await Promise.all([
      this.defaultStore.takeAway(),
      this.snowflakes.releaseLease(),
      this.readyStore.takeAway(),
    ]);
    store?.hangUp?.();
  }

  /** Were a migration to make them in its transaction, the store could not use them until it ended. */
  private async makeTables(): Promise<KeyStore> {
    const link = await this.link();
    await callStore(link, async (call) => link.store.recovery?.readCounters('', call));
    await currentEra(link);
    return link.store;
  }
}
