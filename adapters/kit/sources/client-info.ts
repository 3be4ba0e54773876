// What the sources of keys need to know of an adapter's client.
import type { KeyStore } from '../../../src/store/key-store.js';
import type { TableAccess } from '../../catalog/table-access.js';

export interface ClientInfo {
  /** Keys with the same client and options share a lease and counters, and close together. */
  client: object;
  /** The user's tables, on no connection that a write holds. */
  access(): TableAccess;
  /** For a library that knows only the foreign keys that the user has listed: whether this is one of them. */
  knowsReference?(table: string, column: string): boolean;
  /** The library gives integers as its driver reads them, so the driver must be exact. */
  needsExactDriver?: boolean;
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
