// The store on postgres.js.
import { checkOptions } from '../../src/input/known-options.js';
import { invalidOption } from '../../src/input/options.js';
import type { KeyStore } from '../../src/store/key-store.js';
import { fingerprint } from './facts.js';
import { loadDriver } from './load-driver.js';
import { lifetimeWithin } from './own-connection.js';
import { driverStore } from './sql-store.js';

/** The `sql` of postgres.js. */
export interface PostgresJsClient {
  readonly options: object;
  unsafe: unknown;
}

interface Sql {
  unsafe(sql: string, values: string[]): { values(): Promise<unknown[][] & { count: number | null }> };
  end(options: { timeout: number }): Promise<void>;
}

export function isPostgresJsClient(given: unknown): given is PostgresJsClient {
  return typeof given === 'function' && 'unsafe' in given && 'options' in given;
}

/** Opens one connection of its own, with the client's settings. */
export function postgresJsStore(client: PostgresJsClient, options: { schema?: string } = {}): KeyStore {
  if (!isPostgresJsClient(client)) throw invalidOption('client', client, 'the result of postgres(…)');
  const { schema } = checkOptions(options, 'postgresJsStore()', ['schema']);
  async function connect() {
    const { default: postgres } = await loadDriver<{ default(options: object): Sql }>('postgres');
    const transform = { column: {}, value: {}, row: {} };
    const sql = postgres({ ...client.options, max: 1, transform, onnotice() {}, debug: false });
    return {
      async query(text: string, values: string[]) {
        const rows = await sql.unsafe(text, values).values();
        return { rows, changed: rows.count ?? 0 };
      },
      close: () => sql.end({ timeout: 0 }),
    };
  }
  const lifetimeMs = lifetimeWithin((client.options as { max_lifetime?: unknown }).max_lifetime);
  return driverStore({ dialect: 'postgres', connect, schema }, { address: fingerprint(connect), lifetimeMs });
}
