// The store on better-sqlite3, node:sqlite and bun:sqlite.
import { isAbsolute } from 'node:path';
import { invalidOption } from '../../src/input/options.js';
import type { KeyStore } from '../../src/store/key-store.js';
import { memoryStoreOf, storeBeside } from './sqlite-file.js';
import type { MainFile } from './sqlite-mark.js';

const PRAGMA_WAIT_MS = 250;

/** A better-sqlite3 database. */
export interface SqliteDatabase {
  readonly name: string;
  readonly memory: boolean;
}

/** A `DatabaseSync` of node:sqlite. */
export interface NodeSqliteDatabase {
  location(): string | null;
}

/** A `Database` of bun:sqlite. */
export interface BunSqliteDatabase {
  readonly filename: string;
  fileControl: unknown;
}

type AnyDatabase = SqliteDatabase | NodeSqliteDatabase | BunSqliteDatabase;

/** The options of `sqliteStore`. */
export interface SqliteStoreOptions {
  /** As given to better-sqlite3, where its addon is not in the usual place. */
  nativeBinding?: string;
}

interface Handle extends SqliteDatabase, Partial<NodeSqliteDatabase>, Partial<BunSqliteDatabase> {
  /** The first of each pair is node:sqlite's. */
  readonly isOpen?: boolean;
  readonly open?: boolean;
  readonly isTransaction?: boolean;
  readonly inTransaction?: boolean;
  prepare(sql: string): {
    /** How each gives rows as arrays: better-sqlite3 by `raw`, node:sqlite by `setReturnArrays`, and Bun by `values`. */
    reader?: boolean;
    raw?(): unknown;
    setReturnArrays?(on: boolean): void;
    values?(...parameters: string[]): unknown[][];
    all(...parameters: string[]): unknown[][];
    run(...parameters: string[]): { changes: number };
  };
  close(): unknown;
}

export function isSqliteDatabase(given: unknown): given is AnyDatabase {
  const { memory, location, fileControl } = (given ?? {}) as Partial<Handle>;
  return typeof memory === 'boolean' || typeof location === 'function' || typeof fileControl === 'function';
}

/** Keeps leases and counters in a second file, `<database file>.keyflake`. */
export function sqliteStore(given: AnyDatabase, options: SqliteStoreOptions = {}): KeyStore {
  if (!isSqliteDatabase(given))
    throw invalidOption(
      'database',
      given,
      'a Database of better-sqlite3 or bun:sqlite, or of node:sqlite from Node 22.16 on',
    );
  const database = given as Handle;
  const file = fileOf(database);
  if (!file) return memoryStoreOf(database);
  const Database = database.constructor as new (path: string, options?: object) => Handle;
  const open = (path: string, timeout: number) =>
    new Database(path, database.fileControl ? undefined : { timeout, nativeBinding: options?.nativeBinding });
  const main: MainFile = {
    path: file,
    isInTransaction: () => isOpen(database) && Boolean(database.inTransaction ?? database.isTransaction),
    async pragma(text) {
      // Prisma lends a handle only to say where its file is.
      const handle = isOpen(database) ? database : open(file, PRAGMA_WAIT_MS);
      try {
        return run(handle, `PRAGMA ${text}`, []).rows[0]?.[0];
      } finally {
        if (handle !== database) handle.close();
      }
    },
  };
  return storeBeside(main, (path) => {
    // With no busy timeout, waiting for a lock never blocks the event loop.
    const handle = open(path, 0);
    return { query: async (sql, parameters) => run(handle, sql, parameters), close: () => handle.close() };
  });
}

const isOpen = (database: Handle) => (database.isOpen ?? database.open) !== false;

function fileOf(database: Handle): string | null {
  if (database.location) return database.location();
  if (database.memory) return null;
  // A relative name was resolved when the database was opened, and the working folder may have changed since.
  const asksSqlite = database.fileControl || (database.open && !isAbsolute(database.name));
  return asksSqlite ? String(run(database, 'PRAGMA database_list', []).rows[0]?.[2]) : database.name;
}

function run(handle: Handle, sql: string, parameters: string[]) {
  const statement = handle.prepare(sql);
  if (!(statement.reader ?? /^(SELECT|PRAGMA)| RETURNING /.test(sql)))
    return { rows: [], changed: statement.run(...parameters).changes };
  if (statement.reader) statement.raw?.();
  statement.setReturnArrays?.(true);
  const rows = statement.values?.(...parameters) ?? statement.all(...parameters);
  return { rows, changed: rows.length };
}
