// SQLite's store is a second file beside the database, since a transaction locks the whole of a file.
import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { KeyflakeError, reasonOf } from '../../src/errors.js';
import { processWide } from '../../src/process-wide.js';
import type { KeyStore, StoreRecovery } from '../../src/store/key-store.js';
import { memoryStore } from '../../src/store/memory.js';
import { FILE_IDENTITY } from './dialects/sqlite.js';
import { fingerprint } from './facts.js';
import type { SqlConnection } from './own-connection.js';
import { driverStore } from './sql-store.js';
import { type MainFile, markWithStore } from './sqlite-mark.js';

const MOUNTS = '/proc/self/mountinfo';

/** A database that lives in memory has no other writer, and outlives no grant. */
export function memoryStoreOf(database: object): KeyStore {
  const stores = processWide('sqlite-memory-stores', () => new WeakMap<object, KeyStore>());
  const store = stores.get(database) ?? memoryStore();
  stores.set(database, store);
  return store;
}

/** The same for every name of one database. */
export function pathBeside(database: string): string {
  try {
    return `${realpathSync(database)}.keyflake`;
  } catch (cause) {
    throw new KeyflakeError(
      'STORE_UNAVAILABLE',
      `The database is no longer at ${database}: ${reasonOf(cause)}. Open it where it is now.`,
      { cause },
    );
  }
}

/**
 * Keeps leases and counters in `<database file>.keyflake`. In the database itself they would join
 * the user's transaction or, on a second connection, wait for its lock.
 */
export function storeBeside(database: MainFile, open: (path: string) => SqlConnection): KeyStore {
  const path = pathBeside(database.path);
  refuseMountPoint(realpathSync(database.path));
  const connect = () => guarded(path, open(path));
  const store = driverStore(
    { dialect: 'sqlite', connect, name: `SQLite at ${path}` },
    { address: fingerprint(path), lifetimeMs: Number.POSITIVE_INFINITY },
  );
  markWithStore(database, store.recovery as StoreRecovery);
  return store;
}

/** A container that is given the file, and not its folder, would keep a store of its own. Only Linux has this list. */
function refuseMountPoint(database: string): void {
  if (!existsSync(MOUNTS)) return;
  const escaped = database.replace(
    /[ \t\n\\]/g,
    (mark) => `\\${mark.charCodeAt(0).toString(8).padStart(3, '0')}`,
  );
  const mountPoints = readFileSync(MOUNTS, 'utf8')
    .split('\n')
    .map((line) => line.split(' ')[4]);
  if (!mountPoints.includes(escaped)) return;
  throw new KeyflakeError(
    'STORE_LOST',
    `${database} is mounted by itself, so the store beside it would stay inside this container, and keys would repeat. Mount its folder.`,
  );
}

function guarded(path: string, file: SqlConnection): SqlConnection {
  const inodeNow = () => statSync(path, { bigint: true, throwIfNoEntry: false })?.ino;
  const inode = inodeNow();
  let configured = false;
  return {
    async query(sql, parameters) {
      // An open file outlives its name, and other processes would never see what was written to it.
      if (inodeNow() !== inode) throw new Error('its file was deleted or replaced');
      for (const setting of configured ? [] : ['journal_mode = WAL', 'synchronous = FULL'])
        await file.query(`PRAGMA ${setting}`, []);
      configured = true;
      const result = await file.query(sql.replaceAll(FILE_IDENTITY, `'${inode}'`), parameters);
      if (!sql.startsWith('SELECT')) await checkpoint(file);
      return result;
    },
    keepAlive() {},
    close: () => file.close(),
  };
}

/** Moves every grant from the log into the file itself, so that a copy of that file has it. */
async function checkpoint(file: SqlConnection): Promise<void> {
  for (;;) {
    const [busy, logged, moved] = (await file.query('PRAGMA wal_checkpoint(PASSIVE)', [])).rows[0] ?? [];
    if (!busy && logged === moved) return;
    await sleep(1);
  }
}
