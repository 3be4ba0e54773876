// A connection on which `doctor` and `migrate` read, and never write.
import type { CatalogSession } from '../../adapters/catalog/statement.js';
import type { DatabaseUrl } from '../../adapters/stores/database-url.js';
import type { SqlDialect } from '../../adapters/stores/dialects/dialect.js';
import { drivers, schemaInUrl } from '../../adapters/stores/open.js';

/** A row whose values are all text, so that no integer is rounded. A null is undefined. */
export type Row<Name extends string> = Record<Name, string>;

/** A connection that cannot write. */
export interface Reader extends CatalogSession {
  /** The schema that the URL names, or the path of a SQLite file. */
  location?: string;
  all<Name extends string>(sql: string, parameters?: unknown[]): Promise<Row<Name>[]>;
  close(): unknown;
}

const CONNECT_TIMEOUT_MS = 10_000;

export async function openReader({ kind, location }: DatabaseUrl & { kind: SqlDialect }): Promise<Reader> {
  const reader = (
    read: (sql: string, parameters: unknown[]) => unknown,
    close: () => unknown,
    location?: string,
  ): Reader => ({
    dialect: kind,
    location,
    close,
    query: async (sql, parameters) => (await read(sql, parameters)) as Record<string, unknown>[],
    all: async (sql, parameters = []) => ((await read(sql, parameters)) as object[]).map(asText),
  });
  if (kind === 'sqlite') {
    const database = new (await drivers.sqlite())(location, { readonly: true }).defaultSafeIntegers(true);
    return reader(
      (sql, parameters) => database.prepare(sql).all(parameters),
      () => database.close(),
      location,
    );
  }
  if (kind === 'mysql') {
    const connection = await (await drivers.mysql()).createConnection({
      uri: location,
      supportBigNumbers: true,
      bigNumberStrings: true,
    });
    // MySQL would otherwise answer from statistics that are up to a day old.
    await connection.query(
      "SET SESSION sql_mode = '', lock_wait_timeout = 5 /*!80003 , information_schema_stats_expiry = 0 */",
    );
    await connection.query('SET SESSION TRANSACTION READ ONLY');
    return reader(
      async (sql, parameters) => (await connection.query(sql, parameters))[0],
      () => connection.end(),
    );
  }
  const client = new (await drivers.postgres()).Client({
    connectionString: location,
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
  });
  await client.connect();
  // One transaction, so that nothing is left on a pooler's connection. Going back to the savepoint frees each read's locks.
  await client.query("BEGIN READ ONLY; SET LOCAL lock_timeout = '5s'; SET LOCAL jit = off; SAVEPOINT clean");
  async function read(sql: string, parameters: unknown[]) {
    const isSetting = sql.startsWith('SET LOCAL');
    return (
      await client
        .query(sql, parameters)
        .finally(() => client.query(`${isSetting ? '' : 'ROLLBACK TO '}SAVEPOINT clean`))
    ).rows;
  }
  return reader(read, () => client.end(), schemaInUrl(location));
}

function asText<Name extends string>(row: object): Row<Name> {
  const text = (value: unknown) =>
    value instanceof Uint8Array
      ? Buffer.from(value).toString()
      : typeof value === 'boolean'
        ? `${Number(value)}`
        : `${value}`;
  return Object.fromEntries(
    Object.entries(row).map(([name, value]) => [name, value === null ? undefined : text(value)]),
  ) as Row<Name>;
}
