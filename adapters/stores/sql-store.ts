// `KeyStore` for any SQL database, given a way to connect.
import { checkOptions } from '../../src/input/known-options.js';
import { invalidOption } from '../../src/input/options.js';
import type { KeyStore, StoreCall } from '../../src/store/key-store.js';
import { ConnectionHandle } from './connection-handle.js';
import type { SqlDialect } from './dialects/dialect.js';
import { dialectNamed } from './dialects/index.js';
import { fingerprint, withFacts } from './facts.js';
import type { Connect } from './own-connection.js';
import { type SqlCall, SqlTables } from './sql-tables.js';
import { Statements } from './statements.js';
import { findHome, type StoreHome } from './store-home.js';

/** The options of `sqlStore`. */
export interface SqlStoreOptions {
  /** Which database the driver is for. */
  dialect: SqlDialect;
  /** Opens a connection that nothing else uses. Called on demand, and again after an error or a pause. */
  connect: Connect;
  /** PostgreSQL: the schema of the tables. Default: where the database has its store, or else `keyflake`. */
  schema?: string;
  /** Names the store in errors and events. */
  name?: string;
}

/** What only our own drivers know. */
interface DriverFacts {
  /** Equal for connections that are interchangeable. */
  address: string;
  /** PostgreSQL: the client's own schema. */
  home?: string;
  isPooled?(): boolean;
  /** How long a connection is used, where that is not the usual. */
  lifetimeMs?: number;
}

/** A store on any driver of SQLite, MySQL or PostgreSQL. */
export function sqlStore(options: SqlStoreOptions): KeyStore {
  if (typeof options?.connect !== 'function')
    throw invalidOption('connect', options?.connect, 'a function that opens a connection');
  checkOptions(options, 'sqlStore()', ['dialect', 'connect', 'schema', 'name']);
  return driverStore(options, { address: fingerprint(options.connect) });
}

export function driverStore(
  options: SqlStoreOptions,
  { address, home, isPooled, lifetimeMs }: DriverFacts,
): KeyStore {
  const dialect = dialectNamed(options.dialect);
  const { name = dialect.title, schema } = options;
  if (schema && dialect.name !== 'postgres')
    throw invalidOption('schema', schema, `left out on ${dialect.title}`);
  const connection = new ConnectionHandle(options.connect, address, lifetimeMs);
  const statements = new Statements(name, dialect, connection);
  let opening: Promise<{ tables: SqlTables; home: StoreHome }> | undefined;

  async function open(signal: AbortSignal) {
    const found = await findHome(dialect, statements, { schema, home }, signal);
    statements.makeTables = async (missing, signal) => {
      if (!(await found.make(missing, signal))) throw new StoreMoved();
    };
    return { tables: new SqlTables(dialect, statements, found.schema), home: found };
  }

  async function opened(signal: AbortSignal) {
    opening ??= open(signal);
    try {
      return await opening;
    } catch (error) {
      opening = undefined;
      throw error;
    }
  }

  function within<T>(
    call: StoreCall | undefined,
    work: (tables: SqlTables, call: SqlCall) => Promise<T>,
  ): Promise<T> {
    async function attempt(signal: AbortSignal): Promise<T> {
      try {
        return await work((await opened(signal)).tables, { signal, identity: call?.identity });
      } catch (error) {
        if (!(error instanceof StoreMoved)) throw error;
        opening = undefined;
        return attempt(signal);
      }
    }
    return connection.call(attempt, call?.signal);
  }

  const store: KeyStore = {
    name,
    readLeases: (namespace, call) => within(call, (tables, own) => tables.readLeases(namespace, own)),
    insertLease: (row, call) => within(call, (tables, own) => tables.insertLease(row, own)),
    updateLease: (row, expected, call) =>
      within(call, (tables, own) => tables.updateLease(row, expected, own)),
    advanceCounter: (advance, call) => within(call, (tables, own) => tables.advanceCounter(advance, own)),
    close: async () => connection.close(),
    hangUp: () => connection.hangUp(),
    recovery: {
      readCounters: (counter, call) => within(call, (tables, own) => tables.readCounters(counter, own)),
      readLease: (key, call) => within(call, (tables, own) => tables.readLease(key, own)),
    },
  };
  return withFacts(store, {
    fingerprint: fingerprint(address, schema, home),
    isPooled,
    makeTable: (ddl, call) => connection.call((signal) => statements.attempt(ddl, [], signal), call.signal),
    async locate(call) {
      const { home: found } = await connection.call(opened, call.signal);
      return {
        schema: found.schema,
        countsBySchema: found.countsBySchema,
        fingerprint: fingerprint(address, found.schema),
        otherStores: (call) => connection.call(found.otherStores, call.signal),
      };
    },
  });
}

/** The tables were dropped, and another process has since made the store in another schema. */
class StoreMoved extends Error {}
