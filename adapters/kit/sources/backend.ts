import type { KeyflakeError } from '../../../src/errors.js';
import { checkTimeout } from '../../../src/input/options.js';
import { releaseWide } from '../../../src/process-wide.js';
import { currentEra } from '../../../src/recovery/era.js';
import { callStore, type StoreLink } from '../../../src/store/call-store.js';
import type { KeyStore } from '../../../src/store/key-store.js';
import { factsOf, fingerprint } from '../../stores/place.js';
import type { KeyOptions } from '../options.js';
import { endOfBackgroundReads } from './background-reads.js';
import { Lazy } from './lazy.js';
import { SnowflakeSource } from './snowflakes.js';
import type { TableRules } from './table-check.js';

/** What an adapter says of its library's client. */
export interface ClientInfo extends TableRules {
  /** Tells apart the databases of one client. */
  database?: unknown;
  /** Whether another object, given to `useTestKeys`, stands for this client. */
  isClient?(other: object): boolean;
  /** Opens the store for a user who gave none. */
  store(): Promise<KeyStore>;
  /** Keeps the lease while idle, for an adapter that relies on `tryFill`. */
  staysLeased?: boolean;
  /** Has `ready` reserve a block of tickets, for an adapter that relies on `tryFill`. */
  stocksTickets?: boolean;
}

const backends = releaseWide('backends', () => new WeakMap<object, Map<string, Backend>>());

export function backendOf(info: ClientInfo, { store, lease }: KeyOptions): Backend {
  const ofClient = backends.get(info.client) ?? new Map<string, Backend>();
  const key = fingerprint(store ? factsOf(store).place : [info.database], lease);
  const backend = ofClient.get(key) ?? new Backend(info, { store, lease });
  backends.set(info.client, ofClient.set(key, backend));
  return backend;
}

export async function closeBackends(client: object): Promise<void> {
  await endOfBackgroundReads(client);
  await Promise.all([...(backends.get(client)?.values() ?? [])].map((backend) => backend.close()));
}

/** What one client holds of one store: a connection, a lease, and the counters that it has opened. */
export class Backend {
  readonly snowflakes: SnowflakeSource;
  /** What sources keep until the client closes, such as their open counters. */
  private readonly kept = new Map<string, Map<string, unknown>>();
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

  /** One map for each purpose, shared by all the keys of the client. */
  keep<Item>(purpose: string): Map<string, Item> {
    const items = this.kept.get(purpose) ?? new Map<string, unknown>();
    this.kept.set(purpose, items);
    return items as Map<string, Item>;
  }

  /** Gives the lease back. The next key takes a new one. */
  async close(): Promise<void> {
    for (const opened of [...this.kept.values(), this.gaplessSchemas]) opened.clear();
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
