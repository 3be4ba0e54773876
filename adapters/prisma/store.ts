import { KeyflakeError } from '../kit/index.js';
import {
  type KeyStore,
  type MariadbPool,
  mariadbStore,
  type PostgresPool,
  postgresStore,
  sqliteStore,
} from '../stores/index.js';
import { type DriverAdapter, externalPoolOf, poolOf, postgresSchemaOf, sqliteHandleOf } from './internals.js';

const STORES: Record<string, (adapter: DriverAdapter) => Promise<KeyStore>> = {
  async '@prisma/adapter-better-sqlite3'(adapter) {
    const connected = await adapter.connect();
    const store = sqliteStore(sqliteHandleOf(connected));
    await connected.dispose();
    return store;
  },

  async '@prisma/adapter-pg'(adapter) {
    // Not disposed: this pool has opened nothing, and it may be the user's own.
    const pool = externalPoolOf(adapter) ?? poolOf<PostgresPool>(await adapter.connect());
    return postgresStore(pool, { schema: postgresSchemaOf(adapter) });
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
  const open = STORES[adapter?.adapterName ?? ''];
  if (adapter && open) return () => open(adapter);
  throw new KeyflakeError(
    'NOT_SET_UP',
    `Snowflakes and tickets need a database, and keyflake cannot reach one through ${adapter?.adapterName ?? 'a missing adapter'}. Pass the client's adapter (${Object.keys(STORES).join(', ')}) as keyflake({ adapter, … }), or a store from "keyflake/stores".`,
  );
}
