import { checkOptions } from '../../src/input/known-options.js';
import { invalidOption } from '../../src/input/options.js';
import type { KeyStore, StoreCall } from '../../src/store/key-store.js';
import { warn } from '../../src/warn.js';
import { ConnectionHandle } from './connection-handle.js';
import type { Dialect, SqlDialect } from './dialects/dialect.js';
import { dialectNamed } from './dialects/index.js';
import type { Connect } from './own-connection.js';
import { fingerprint, withFacts } from './place.js';
import { type SqlCall, SqlTables } from './sql-tables.js';
import { Statements } from './statements.js';

export interface SqlStoreOptions {
  dialect: SqlDialect;
  /** Opens a connection that nothing else uses. Called on demand, and again after an error or a pause. */
  connect: Connect;
  /** PostgreSQL: the schema of the tables. Default: the search path. */
  schema?: string;
  /** Names the store in errors and events. */
  name?: string;
}

/** What only our own drivers know. */
interface DriverFacts {
  /** Equal for connections that are interchangeable. */
  address: string;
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
  { address, isPooled, lifetimeMs }: DriverFacts,
): KeyStore {
  const dialect = dialectNamed(options.dialect);
  const { name = dialect.title, schema } = options;
  if (schema && dialect.name !== 'postgres')
    throw invalidOption('schema', schema, `left out on ${dialect.title}`);
  const connection = new ConnectionHandle(options.connect, address, lifetimeMs);
  const statements = new Statements(name, dialect, connection);
  const tables = new SqlTables(dialect, statements, schema);
  let hasLookedForOthers = Boolean(schema);

  const within = <T>(call: StoreCall | undefined, work: (call: SqlCall) => Promise<T>) =>
    connection.call((signal) => work({ signal, identity: call?.identity }), call?.signal);

  const store: KeyStore = {
    name,
    readLeases: (namespace, call) => within(call, (own) => tables.readLeases(namespace, own)),
    insertLease: (row, call) => within(call, (own) => tables.insertLease(row, own)),
    updateLease: (row, expected, call) => within(call, (own) => tables.updateLease(row, expected, own)),
    advanceCounter: (advance, call) => within(call, (own) => tables.advanceCounter(advance, own)),
    close: async () => connection.close(),
    hangUp: () => connection.hangUp(),
    recovery: {
      readCounters: (counter, call) => within(call, (own) => tables.readCounters(counter, own)),
      readLease: (key, call) =>
        within(call, async (own) => {
          const reading = await tables.readLease(key, own);
          if (!hasLookedForOthers) await warnOfOtherTables(dialect, statements, own.signal);
          hasLookedForOthers = true;
          return reading;
        }),
    },
  };
  const makeTable = (ddl: string, call: StoreCall) =>
    within(call, ({ signal }) => statements.attempt(ddl, [], signal));
  return withFacts(store, { place: fingerprint(address, schema), isPooled, makeTable });
}

async function warnOfOtherTables(
  dialect: Dialect,
  statements: Statements,
  signal: AbortSignal,
): Promise<void> {
  if (!dialect.schemasWithTables) return;
  const outcome = await statements.attempt(dialect.schemasWithTables, [], signal);
  const schemas = 'rows' in outcome ? outcome.rows.map(([schema]) => JSON.stringify(schema)) : [];
  if (schemas.length < 2) return;
  warn(
    `This database has keyflake tables in several schemas (${schemas.slice(0, 2).join(', ')}), and this store finds its own by the search path. Writers of one table that use different ones will repeat keys. Name one for all of them: store: postgresStore(pool, { schema: ${schemas[0]} }).`,
  );
}
