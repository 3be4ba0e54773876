import { realpathSync } from 'node:fs';
import { invalidOption } from '../../src/input/options.js';
import { processWide } from '../../src/process-wide.js';
import type { KeyStore } from '../../src/store/key-store.js';
import { memoryStore } from '../../src/store/memory.js';
import type { SqlConnection } from './own-connection.js';
import { advanceReturning, type SqlFlavour, sqlStore } from './sql-store.js';

/** A better-sqlite3 database. */
export interface SqliteDatabase {
  readonly name: string;
  readonly memory: boolean;
}

interface Handle {
  exec(sql: string): unknown;
  prepare(sql: string): {
    reader: boolean;
    raw(): { all(parameters: string[]): unknown[][] };
    run(parameters: string[]): { changes: number };
  };
  close(): unknown;
}

const SQLITE: SqlFlavour = {
  dialect: 'sqlite',
  now: "CAST(unixepoch('subsec') * 1000 AS INTEGER)",
  integer: 'CAST(? AS INTEGER)',
  greatest: 'MAX',
  skipDuplicate: 'ON CONFLICT DO NOTHING',
  advance: advanceReturning,
  classify(error) {
    const { code = '', message = '' } = error as { code?: string; message?: string };
    if (message.startsWith('no such table')) return 'missing-table';
    if (/^SQLITE_(BUSY|LOCKED|PROTOCOL)/.test(code)) return 'contention';
    return /^SQLITE_(READONLY|PERM)/.test(code) ? 'denied' : undefined;
  },
};

const memoryStores = processWide('sqlite-memory-stores', () => new WeakMap<object, KeyStore>());

/**
 * Keeps leases and counters in `<database file>.keyflake`. In the database itself they would join
 * the user's transaction or, on a second connection, wait for its lock.
 */
export function sqliteStore(database: SqliteDatabase): KeyStore {
  if (typeof database?.memory !== 'boolean')
    throw invalidOption('database', database, 'a better-sqlite3 Database');
  if (database.memory) {
    const store = memoryStores.get(database) ?? memoryStore();
    memoryStores.set(database, store);
    return store;
  }
  const path = `${realpathSync(database.name)}.keyflake`;
  const Database = database.constructor as new (path: string, options: { timeout: number }) => Handle;
  // With no busy timeout, waiting for a lock never blocks the event loop.
  return sqlStore(`SQLite at ${path}`, SQLITE, () => connection(new Database(path, { timeout: 0 })));
}

function connection(handle: Handle): SqlConnection {
  let configured = false;
  return {
    async query(sql, parameters = []) {
      if (!configured) handle.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL');
      configured = true;
      const statement = handle.prepare(sql);
      if (!statement.reader) return { rows: [], changed: statement.run(parameters).changes };
      const rows = statement.raw().all(parameters);
      return { rows, changed: rows.length };
    },
    keepAlive() {},
    close: () => handle.close(),
  };
}
