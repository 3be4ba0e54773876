import { realpathSync, statSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { KeyflakeError, reasonOf } from '../../src/errors.js';
import { invalidOption } from '../../src/input/options.js';
import { processWide } from '../../src/process-wide.js';
import type { KeyStore } from '../../src/store/key-store.js';
import { memoryStore } from '../../src/store/memory.js';
import { FILE_IDENTITY } from './dialects/sqlite.js';
import type { SqlConnection, SqlResult } from './own-connection.js';
import { fingerprint } from './place.js';
import { driverStore } from './sql-store.js';

/** A better-sqlite3 database. */
export interface SqliteDatabase {
  readonly name: string;
  readonly memory: boolean;
}

export interface SqliteStoreOptions {
  /** As given to better-sqlite3, where its addon is not in the usual place. */
  nativeBinding?: string;
}

interface Handle extends SqliteDatabase {
  readonly open: boolean;
  exec(sql: string): unknown;
  function(name: string, body: () => string): unknown;
  prepare(sql: string): {
    reader: boolean;
    readonly: boolean;
    raw(): { all(parameters: string[]): unknown[][] };
    run(parameters: string[]): { changes: number };
  };
  close(): unknown;
}

/**
 * Keeps leases and counters in `<database file>.keyflake`. In the database itself they would join
 * the user's transaction or, on a second connection, wait for its lock.
 */
export function sqliteStore(database: SqliteDatabase, options: SqliteStoreOptions = {}): KeyStore {
  if (typeof database?.memory !== 'boolean')
    throw invalidOption('database', database, 'a better-sqlite3 Database');
  if (database.memory) {
    const memoryStores = processWide('sqlite-memory-stores', () => new WeakMap<object, KeyStore>());
    const store = memoryStores.get(database) ?? memoryStore();
    memoryStores.set(database, store);
    return store;
  }
  const path = `${fileOf(database as Handle)}.keyflake`;
  const Database = database.constructor as new (path: string, options: object) => Handle;
  // With no busy timeout, waiting for a lock never blocks the event loop.
  const connect = () => connection(new Database(path, { timeout: 0, nativeBinding: options?.nativeBinding }));
  return driverStore(
    { dialect: 'sqlite', connect, name: `SQLite at ${path}` },
    { address: fingerprint(path) },
  );
}

function fileOf(database: Handle): string {
  // A relative name was resolved when the database was opened, and the working folder may have changed since.
  const asksSqlite = database.open && !isAbsolute(database.name);
  const name = asksSqlite
    ? String(database.prepare('PRAGMA database_list').raw().all([])[0]?.[2])
    : database.name;
  try {
    return realpathSync(name);
  } catch (cause) {
    throw new KeyflakeError(
      'STORE_UNAVAILABLE',
      `The SQLite database is no longer at ${name}: ${reasonOf(cause)}. Open it where it is now.`,
      { cause },
    );
  }
}

function connection(handle: Handle): SqlConnection {
  const inodeNow = () => statSync(handle.name, { bigint: true, throwIfNoEntry: false })?.ino;
  const inode = inodeNow();
  handle.function(FILE_IDENTITY, () => `${inode}`);
  let configured = false;
  return {
    async query(sql, parameters): Promise<SqlResult> {
      // An open file outlives its name, and other processes would never see what was written to it.
      if (inodeNow() !== inode) throw new Error('its file was deleted or replaced');
      if (!configured) handle.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL');
      configured = true;
      const statement = handle.prepare(sql);
      const rows = statement.reader ? statement.raw().all(parameters) : [];
      const changed = statement.reader ? rows.length : statement.run(parameters).changes;
      if (!statement.readonly) await checkpoint(handle);
      return { rows, changed };
    },
    keepAlive() {},
    close: () => handle.close(),
  };
}

/** Moves every grant from the log into the file itself, so that a copy of that file has it. */
async function checkpoint(handle: Handle): Promise<void> {
  for (;;) {
    const [busy, logged, moved] = handle.prepare('PRAGMA wal_checkpoint(PASSIVE)').raw().all([])[0] ?? [];
    if (!busy && logged === moved) return;
    await sleep(1);
  }
}
