// Opens a store by its URL, for the command.
import type { KeyStore } from '../../src/store/key-store.js';
import type { DatabaseUrl } from './database-url.js';
import { loadDriver } from './load-driver.js';
import { mongoStore } from './mongodb.js';
import { mysqlStore } from './mysql.js';
import { postgresStore } from './postgres.js';
import { sqliteStore } from './sqlite.js';

/** Each is loaded only when a URL calls for it. */
export const drivers: {
  sqlite(): Promise<typeof import('better-sqlite3')>;
  mysql(): Promise<typeof import('mysql2/promise')>;
  postgres(): Promise<typeof import('pg').default>;
  mongodb(): Promise<typeof import('mongodb')>;
} = {
  sqlite: async () =>
    (await loadDriver<{ default: typeof import('better-sqlite3') }>('better-sqlite3', 'better-sqlite3@12'))
      .default,
  mysql: () => loadDriver<typeof import('mysql2/promise')>('mysql2/promise', 'mysql2'),
  postgres: async () => (await loadDriver<typeof import('pg')>('pg')).default,
  mongodb: () => loadDriver<typeof import('mongodb')>('mongodb'),
};

/** Prisma's URLs name a PostgreSQL schema this way. */
export function schemaInUrl(location: string): string | undefined {
  return new URLSearchParams(location.split('?')[1]).get('schema') ?? undefined;
}

export interface OpenStore {
  store: KeyStore;
  /** Closes the store and the client under it. */
  close(): Promise<void>;
}

export async function openStore({ kind, location }: DatabaseUrl): Promise<OpenStore> {
  const opened = (store: KeyStore, closeClient: () => unknown) => ({
    store,
    async close() {
      await store.close();
      await closeClient();
    },
  });
  switch (kind) {
    case 'sqlite': {
      const database = new (await drivers.sqlite())(location);
      return opened(sqliteStore(database), () => database.close());
    }
    case 'mysql': {
      const pool = (await drivers.mysql()).createPool(location);
      return opened(mysqlStore(pool), () => pool.end());
    }
    case 'postgres': {
      const pool = new (await drivers.postgres()).Pool({ connectionString: location });
      return opened(postgresStore(pool, { home: schemaInUrl(location) }), () => pool.end());
    }
    case 'mongodb': {
      const client = new (await drivers.mongodb()).MongoClient(location, { serverSelectionTimeoutMS: 5000 });
      return opened(mongoStore(client.db()), () => client.close());
    }
  }
}
