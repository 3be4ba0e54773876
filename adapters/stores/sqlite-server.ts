// The store on a SQLite that is reached over a network.
import type { KeyStore } from '../../src/store/key-store.js';
import { fingerprint } from './facts.js';
import type { Query } from './own-connection.js';
import { driverStore } from './sql-store.js';

/** For SQLite behind a client that has no connections. The tables are in the user's own database. */
export function serverStore(name: string, query: Query, client: object = query): KeyStore {
  const connect = () => ({ query, keepAlive() {}, close() {} });
  // It has one writer at a time, so an open transaction crowds the store out as it would behind a pooler.
  return driverStore(
    { dialect: 'sqlite', name, connect },
    { address: fingerprint(client), isPooled: () => true },
  );
}
