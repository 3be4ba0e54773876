// Opens the default store, on whichever driver adapter the client has.
import { KeyflakeError } from '../kit/index.js';
import {
  type KeyStore,
  libsqlStore,
  type MariadbPool,
  mariadbStore,
  type PostgresPool,
  pgliteStore,
  postgresStore,
  prismaAdapterStore,
  sqliteStore,
} from '../stores/index.js';
import {
  clientOf,
  type DriverAdapter,
  externalPoolOf,
  pgliteOf,
  poolOf,
  postgresSchemaOf,
} from './patches/internals.js';

const STORES: Record<string, (adapter: DriverAdapter) => Promise<KeyStore>> = {
  async '@prisma/adapter-better-sqlite3'(adapter) {
    const connected = await adapter.connect();
    const store = sqliteStore(clientOf(connected));
    await connected.dispose();
    return store;
  },

  // Not disposed, since a store on a server goes on using this client.
  '@prisma/adapter-libsql': async (adapter) => libsqlStore(clientOf(await adapter.connect())),

  async '@prisma/adapter-pg'(adapter) {
    // Not disposed: this pool has opened nothing, and it may be the user's own.
    const pool = externalPoolOf(adapter) ?? poolOf<PostgresPool>(await adapter.connect());
    return postgresStore(pool, { home: postgresSchemaOf(adapter) });
  },

  async '@prisma/adapter-mariadb'(adapter) {
    // Only an adapter that makes its own pools gives two different ones.
    const connected = await Promise.allSettled([adapter.connect(), adapter.connect()]);
    const opened = connected.flatMap((each) => (each.status === 'fulfilled' ? each.value : []));
    try {
      const [pool, other] = new Set(opened.map(poolOf<MariadbPool>));
      if (pool && other) return await mariadbStore(pool);
      throw new KeyflakeError(
        'UNSUPPORTED',
        'This adapter wraps an existing pool, which transactions could drain while they wait for a key. Give keyflake its own: keyflake({ adapter: new PrismaMariaDb(url), … }).',
      );
    } finally {
      await Promise.all(opened.map((each) => each.dispose()));
    }
  },
};

export function storeOpener(adapter: DriverAdapter | undefined): () => Promise<KeyStore> {
  if (typeof adapter?.connect === 'function') return () => (STORES[adapter.adapterName] ?? anyStore)(adapter);
  throw new KeyflakeError(
    'NOT_SET_UP',
    'Snowflakes and tickets need a database, and keyflake cannot reach one through a missing adapter. Pass the client\'s driver adapter as keyflake({ adapter, … }), or a store from "keyflake/stores".',
  );
}

async function anyStore(adapter: DriverAdapter): Promise<KeyStore> {
  const pglite = pgliteOf(adapter);
  return pglite ? pgliteStore(pglite) : prismaAdapterStore(adapter, { home: postgresSchemaOf(adapter) });
}
