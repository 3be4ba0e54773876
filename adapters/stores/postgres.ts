import { invalidOption } from '../../src/input/options.js';
import type { KeyStore } from '../../src/store/key-store.js';
import type { SqlConnection } from './own-connection.js';
import { advanceReturning, type SqlFailure, type SqlFlavour, sqlStore } from './sql-store.js';

/** A pg pool. */
export interface PostgresPool {
  options: object;
}

interface Client {
  connect(): Promise<unknown>;
  query(query: string | object): Promise<{ rows: unknown[][]; rowCount: number | null }>;
  on(event: 'error', listener: () => void): void;
  ref?(): void;
  unref?(): void;
  end(): Promise<void>;
}

const FAILURES: Record<string, SqlFailure> = {
  '42P01': 'missing-table',
  '42501': 'denied',
  '3F000': 'denied',
  '40001': 'contention',
  '40P01': 'contention',
  // Racing CREATE TABLE IF NOT EXISTS statements fail in these three ways.
  '23505': 'contention',
  '42710': 'contention',
  '42P07': 'contention',
};

const POSTGRES: SqlFlavour = {
  dialect: 'postgres',
  now: 'CAST(FLOOR(EXTRACT(EPOCH FROM clock_timestamp()) * 1000) AS BIGINT)',
  integer: 'CAST(? AS BIGINT)',
  greatest: 'GREATEST',
  skipDuplicate: 'ON CONFLICT DO NOTHING',
  advance: advanceReturning,
  classify: (error) => FAILURES[Object(error).code],
};

/** With synchronous_commit off, a crash would forget a grant that was already in use. */
const DURABLE =
  "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";
const AS_TEXT = { getTypeParser: () => String };

/** Opens one connection of its own, with the pool's settings. `schema` defaults to the search path. */
export function postgresStore(pool: PostgresPool, options: { schema?: string } = {}): KeyStore {
  const Client = Object(pool).Client as (new (options: object) => Client) | undefined;
  if (!Client || !pool.options) throw invalidOption('pool', pool, 'a Pool from pg');
  return sqlStore('PostgreSQL', POSTGRES, () => connection(new Client(pool.options)), options.schema);
}

function connection(client: Client): SqlConnection {
  // A connection that breaks while idle says so at its next query.
  client.on('error', () => {});
  const opened = client.connect().then(() => client.query(DURABLE));
  return {
    async query(sql, values) {
      await opened;
      let position = 0;
      const text = sql.replace(/"[^"]*"|\?/g, (match) => (match === '?' ? `$${++position}` : match));
      const { rows, rowCount } = await client.query({ text, values, rowMode: 'array', types: AS_TEXT });
      return { rows, changed: rowCount ?? 0 };
    },
    keepAlive: (on) => (on ? client.ref?.() : client.unref?.()),
    close: () => void client.end().catch(() => {}),
  };
}
