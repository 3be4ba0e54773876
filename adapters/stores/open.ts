import { detailsOf, KeyflakeError } from '../../src/errors.js';
import type { KeyStore } from '../../src/store/key-store.js';
import type { DatabaseUrl } from './database-url.js';
import { mongoStore } from './mongodb.js';
import { mysqlStore } from './mysql.js';
import { postgresStore } from './postgres.js';
import { sqliteStore } from './sqlite.js';

async function load<T>(name: string, imported: Promise<T>): Promise<T> {
  try {
    return await imported;
  } catch (cause) {
    if (detailsOf(cause).code !== 'ERR_MODULE_NOT_FOUND') throw cause;
    throw new KeyflakeError('DRIVER_MISSING', `This database needs its driver. Run: npm install ${name}`, {
      cause,
    });
  }
}

/** Drivers are optional peers, so each is loaded only when a URL calls for it. */
export const drivers: {
  sqlite(): Promise<typeof import('better-sqlite3')>;
  mysql(): Promise<typeof import('mysql2/promise')>;
  postgres(): Promise<typeof import('pg').default>;
  mongodb(): Promise<typeof import('mongodb')>;
} = {
  sqlite: async () => (await load('better-sqlite3@12', import('better-sqlite3'))).default,
  mysql: () => load('mysql2', import('mysql2/promise')),
  postgres: async () => (await load('pg', import('pg'))).default,
  mongodb: () => load('mongodb', import('mongodb')),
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
      return opened(postgresStore(pool, { schema: schemaInUrl(location) }), () => pool.end());
    }
    case 'mongodb': {
      const client = new (await drivers.mongodb()).MongoClient(location, { serverSelectionTimeoutMS: 5000 });
      return opened(mongoStore(client.db()), () => client.close());
    }
  }
}
