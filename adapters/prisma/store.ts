import { KeyflakeError } from '../../src/errors.js';
import type { KeyStore } from '../../src/store/key-store.js';
import { type PostgresPool, postgresStore } from '../stores/postgres.js';
import { driverStore } from '../stores/sql-store.js';
import { sqliteStore } from '../stores/sqlite.js';
import { type DriverAdapter, driverOf, postgresSchemaOf } from './driver-adapter.js';
import { mariadbConnector } from './mariadb-connection.js';

const STORES: Record<string, (adapter: DriverAdapter) => Promise<KeyStore>> = {
  async '@prisma/adapter-better-sqlite3'(adapter) {
    const connected = await adapter.connect();
    const store = sqliteStore(Object(connected).client);
    await connected.dispose();
    return store;
  },

  async '@prisma/adapter-pg'(adapter) {
    // Not disposed: this pool has opened nothing, and it may be the user's own.
    const pool: PostgresPool = Object(adapter).externalPool ?? driverOf(await adapter.connect());
    return postgresStore(pool, { schema: postgresSchemaOf(adapter) });
  },

  async '@prisma/adapter-mariadb'(adapter) {
    const { connect, address } = await mariadbConnector(adapter);
    return driverStore({ dialect: 'mysql', connect }, { address });
  },
};

export function storeOpener(adapter: DriverAdapter | undefined): () => Promise<KeyStore> {
  const open = STORES[adapter?.adapterName ?? ''];
  if (adapter && open) return () => open(adapter);
  throw new KeyflakeError(
    'NOT_SET_UP',
    `Snowflakes and tickets need a database, and keyflake cannot reach one through ${adapter?.adapterName ?? 'a missing adapter'}. Pass the client's adapter (${Object.keys(STORES).join(', ')}) as keyflake({ adapter, … }), or a store from "keyflake/stores".`,
  );
}
