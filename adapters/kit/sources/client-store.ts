// What a client holds of its store, shared by all of its keys.
import type { KeyflakeError } from '../../../src/errors.js';
import { checkTimeout } from '../../../src/input/options.js';
import { releaseWide } from '../../../src/process-wide.js';
import { RecentMap } from '../../../src/recent-map.js';
import { currentEra } from '../../../src/recovery/era.js';
import { callStore, type StoreLink } from '../../../src/store/call-store.js';
import type { KeyStore } from '../../../src/store/key-store.js';
import { factsOf, fingerprint } from '../../stores/facts.js';
import type { KeyOptions } from '../options.js';
import { endOfBackgroundReads } from './background-reads.js';
import type { ClientInfo } from './client-info.js';
import { Lazy } from './lazy.js';
import { SnowflakeSource } from './snowflakes/source.js';

const clientStores = releaseWide('clientStores', () => new WeakMap<object, Map<string, ClientStore>>());

export function clientStoreOf(info: ClientInfo, { store, lease }: KeyOptions): ClientStore {
  const ofClient = clientStores.get(info.client) ?? new Map<string, ClientStore>();
  const key = fingerprint(store ? factsOf(store).fingerprint : [info.database], lease);
  const clientStore = ofClient.get(key) ?? new ClientStore(info, { store, lease });
  clientStores.set(info.client, ofClient.set(key, clientStore));
  return clientStore;
}

export async function closeStoresOf(client: object): Promise<void> {
  await endOfBackgroundReads(client);
  await Promise.all(
    [...(clientStores.get(client)?.values() ?? [])].map((clientStore) => clientStore.close()),
  );
}

/** What one client holds of one store: a connection, a lease, and the counters that it has opened. */
export class ClientStore {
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
  keep<Item>(purpose: string, limit = Number.POSITIVE_INFINITY): Map<string, Item> {
    const items = this.kept.get(purpose) ?? new RecentMap<string, unknown>(limit);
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
    await ensureCounterTable(link);
    await currentEra(link);
    return link.store;
  }
}

/** A store makes a table when it first misses it, so any read of a counter will do. */
async function ensureCounterTable(link: StoreLink): Promise<void> {
  await callStore(link, async (call) => link.store.recovery?.readCounters('', call));
}
