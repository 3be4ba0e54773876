// The store on pg.
import { KeyflakeError } from '../../src/errors.js';
import { checkOptions } from '../../src/input/known-options.js';
import { invalidOption } from '../../src/input/options.js';
import { processWide } from '../../src/process-wide.js';
import type { KeyStore } from '../../src/store/key-store.js';
import { LOCK_WAIT_SECONDS } from './dialects/dialect.js';
import { outsideQuotes, postgresLiteral } from './dialects/postgres.js';
import { fingerprint } from './facts.js';
import { lifetimeWithin, type SqlConnection } from './own-connection.js';
import type { SchemaChoice } from './postgres-schema.js';
import { LEASES } from './schema.js';
import { driverStore } from './sql-store.js';

/** A pg pool. */
export interface PostgresPool {
  options: object;
}

interface Answer {
  rows: unknown[][];
  rowCount: number | null;
}

interface Client {
  host: string;
  port: number;
  user?: string;
  database?: string;
  password?: unknown;
  processID: number | null;
  connect(): Promise<unknown>;
  query(query: object): Promise<[Answer, Answer]>;
  on(event: 'error', listener: () => void): void;
  ref?(): void;
  unref?(): void;
  end(): Promise<void>;
}

type Hook = (client: Client) => unknown;

const AS_TEXT = { getTypeParser: () => String };
/** The options that decide where a connection leads. The rest, such as type parsers, are not ours to use. */
const ROUTING = [
  'connectionString',
  'options',
  'ssl',
  'stream',
  'application_name',
  'onConnect',
  'maxLifetimeSeconds',
];

const pooledAddresses = () => processWide('pooled-addresses', () => new Set<string>());

/**
 * Opens one connection of its own, with the pool's settings.
 *
 * @example
 * const ids = await leaseSnowflake({ store: postgresStore(new Pool({ connectionString })) });
 */
export function postgresStore(pool: PostgresPool, options: SchemaChoice = {}): KeyStore {
  const { Client } = (pool ?? {}) as { Client?: new (options: object) => Client };
  if (!Client || !pool.options) throw invalidOption('pool', pool, 'a Pool from pg');
  if (!('ref' in Client.prototype))
    throw new KeyflakeError(
      'UNSUPPORTED',
      'This version of pg is too old for keyflake. Use pg 8.7 or later.',
    );
  const { schema, home } = checkOptions(options, 'postgresStore()', ['schema', 'home']);
  const settings = pool.options as Record<string, unknown>;
  // A client that is never connected, to see the settings with the environment's defaults filled in.
  const { host, port, user, database, password } = new Client({
    ...settings,
    password: settings.password,
    stream: undefined,
  });
  const address = fingerprint(
    Client,
    host,
    port,
    user,
    database,
    password,
    ...ROUTING.map((name) => settings[name]),
  );
  const connect = () =>
    connection(new Client(settings), settings.onConnect as Hook | undefined, () =>
      pooledAddresses().add(address),
    );
  return driverStore(
    { dialect: 'postgres', connect, schema },
    {
      address,
      home,
      isPooled: () => pooledAddresses().has(address),
      lifetimeMs: lifetimeWithin(settings.maxLifetimeSeconds),
    },
  );
}

/** A store that was made without the pool's hook, on the plain search path, must still be found. */
async function runHook(client: Client, onConnect: Hook): Promise<void> {
  async function findsStore(): Promise<boolean> {
    const text = `SELECT 1; SELECT 1 WHERE pg_relation_size(to_regclass('${LEASES}')) > 0`;
    return (await client.query({ text }))[1].rows.length > 0;
  }
  const foundBefore = await findsStore();
  await onConnect(client);
  if (foundBefore && !(await findsStore())) await client.query({ text: 'RESET search_path' });
}

function connection(client: Client, onConnect: Hook | undefined, onPooler: () => void): SqlConnection {
  // A connection that breaks while idle says so at its next query.
  client.on('error', () => {});
  const opened = client.connect().then(() => onConnect && runHook(client, onConnect));
  return {
    async query(sql, values) {
      await opened;
      // One script is one transaction, so this limit covers the wait for a table lock and then ends.
      // It also has no prepared statement for a pooler to lose, and is never answered in binary.
      const limit = `SELECT pg_backend_pid(), set_config('lock_timeout', '${LOCK_WAIT_SECONDS}s', true)`;
      const text = `${limit}; ${withValues(sql, values)}`;
      const [backend, { rows, rowCount }] = await client.query({ text, rowMode: 'array', types: AS_TEXT });
      // A pooler makes up the process id that it announces.
      if (Number(backend.rows[0]?.[0]) !== client.processID) onPooler();
      return { rows, changed: rowCount ?? 0 };
    },
    keepAlive: (on) => (on ? client.ref?.() : client.unref?.()),
    close: () => client.end(),
  };
}

function withValues(sql: string, values: string[]): string {
  return sql.replace(outsideQuotes('\\$\\d+'), (match, mark?: string) =>
    mark ? postgresLiteral(values[Number(mark.slice(1)) - 1] as string) : match,
  );
}
