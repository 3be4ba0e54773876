// The store on PGlite, in a second database.
import { existsSync } from 'node:fs';
import { invalidOption } from '../../src/input/options.js';
import { processWide } from '../../src/process-wide.js';
import type { KeyStore } from '../../src/store/key-store.js';
import { fingerprint } from './facts.js';
import { driverStore } from './sql-store.js';
import { memoryStoreOf, pathBeside } from './sqlite-file.js';

/** A PGlite database. */
export interface PgliteDatabase {
  readonly dataDir?: string;
  readonly waitReady: Promise<void>;
}

interface Instance extends PgliteDatabase {
  query(
    sql: string,
    values: string[],
    options: object,
  ): Promise<{ rows: unknown[][]; affectedRows?: number }>;
  close(): Promise<void>;
}

export function isPgliteDatabase(given: unknown): given is PgliteDatabase {
  return typeof given === 'object' && given !== null && 'waitReady' in given;
}

/** PGlite has one connection, which a transaction holds, so the tables are in a second one: `<folder>.keyflake`. */
export async function pgliteStore(database: PgliteDatabase): Promise<KeyStore> {
  if (!isPgliteDatabase(database)) throw invalidOption('database', database, 'a PGlite');
  await database.waitReady;
  const { dataDir } = database;
  if (!dataDir || dataDir.startsWith('memory://')) return memoryStoreOf(database);
  const path = pathBeside(dataDir.replace(/^file:\/\//, ''));
  // One store for a folder, since two instances there would corrupt it.
  const stores = processWide('pglite-stores', () => new Map<string, Promise<KeyStore>>());
  const store = stores.get(path) ?? storeAt(path, database.constructor as new (path: string) => Instance);
  stores.set(path, store);
  store.catch(() => stores.delete(path));
  return store;
}

async function storeAt(path: string, PGlite: new (path: string) => Instance): Promise<KeyStore> {
  // Making a database takes seconds, which a call's deadline would not allow for.
  if (!existsSync(path)) await new PGlite(path).close();
  let closed = Promise.resolve();
  async function connect() {
    const before = closed;
    let onClosed = () => {};
    closed = new Promise((resolve) => {
      onClosed = resolve;
    });
    await before;
    const own = new PGlite(path);
    return {
      async query(sql: string, values: string[]) {
        const { rows, affectedRows = 0 } = await own.query(sql, values, { rowMode: 'array' });
        return { rows, changed: affectedRows };
      },
      keepAlive() {},
      close: () => own.close().finally(onClosed),
    };
  }
  return driverStore(
    { dialect: 'postgres', name: `PGlite at ${path}`, connect },
    { address: fingerprint(connect), lifetimeMs: Number.POSITIVE_INFINITY },
  );
}
