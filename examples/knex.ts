// A whole adapter, for Knex on PostgreSQL, on nothing but what docs/reference/extending.md describes.
import {
  checkKeyOptions,
  createKeys,
  type EntityInfo,
  invalidOption,
  type KeyChoice,
  KeyflakeError,
  type KeyOptions,
  type Keys,
  keySpec,
  sqlAccess,
} from 'keyflake/kit';
import { postgresStore } from 'keyflake/stores';
import knex, { type Knex } from 'knex';
import pg from 'pg';

export interface KnexKeyOptions extends KeyOptions {
  /** By table and column: a kind of key, or the table that a foreign key refers to. */
  tables: Record<string, Record<string, KeyChoice | { references: string }>>;
}

type Row = Record<string, unknown>;

/** The private parts of a Knex query that are used. */
interface Builder {
  _method?: string;
  _single: {
    table: string;
    schema?: string;
    insert: Row | Row[];
    onConflict?: unknown;
    merge?: { updates?: unknown };
  };
}

/** Knex, with keys for the rows of its inserts, and the handle that other adapters give from `keysOf`. */
export function knexWithKeys(config: Knex.Config & { connection: pg.PoolConfig }, options: KnexKeyOptions) {
  const { tables = {} } = checkKeyOptions(options, 'knexWithKeys()', ['tables']);
  const transactions = new WeakMap<pg.Client, object>();
  const PostgresClient = knex({ client: 'pg' }).client.constructor as typeof knex.Client;

  // Knex makes the client of each transaction from this class too.
  class KeyedClient extends PostgresClient {
    override runner(builder: Builder) {
      const runner = super.runner(builder);
      if (builder._method !== 'insert' || !Object.hasOwn(tables, builder._single.table)) return runner;
      // The user's builder and rows are left as they are, so that running them again makes new keys.
      const run = runner.run.bind(runner);
      runner.builder = Object.create(builder, { _single: { value: { ...builder._single } } });
      runner.run = async () => insertWithKeys(keys, runner.builder, await this.heldConnection(), run);
      return runner;
    }

    async heldConnection(): Promise<pg.Client | undefined> {
      return 'transacting' in this ? this.acquireConnection() : undefined;
    }

    override async query(connection: pg.Client, query: { sql: string } | string) {
      const sql = typeof query === 'string' ? query : query.sql;
      if (sql === 'BEGIN;') {
        await keys.beforeTransaction(connection);
        transactions.set(connection, {});
      }
      if (sql === 'COMMIT;' || sql === 'ROLLBACK') transactions.delete(connection);
      return super.query(connection, query);
    }

    override async destroy(callback: unknown) {
      await keys.close();
      return super.destroy(callback);
    }
  }

  const db: Knex = knex({ ...config, client: KeyedClient });
  const keys: Keys<string, pg.Client> = createKeys<string, pg.Client>(
    {
      client: db,
      entities: () => Object.keys(tables),
      describe: (name) => describe(name, tables[name]),
      // A pool opens nothing until it is used; the store only copies its settings.
      store: async () => postgresStore(new pg.Pool(config.connection)),
      access: (connection) =>
        sqlAccess({
          dialect: 'postgres',
          async query(text, values) {
            const used: pg.Client = connection ?? (await db.client.acquireConnection());
            return (
              await used.query(text, values).finally(() => connection ?? db.client.releaseConnection(used))
            ).rows;
          },
          get transaction() {
            return connection && transactions.get(connection);
          },
        }),
    },
    options,
  );
  return { db, keys: keys.handle };
}

function describe(name: string, columns: KnexKeyOptions['tables'][string] | undefined): EntityInfo<string> {
  if (!columns) throw invalidOption('The table', name, 'one that is named in tables');
  const properties = Object.entries(columns).map(([column, choice]) => {
    if (typeof choice === 'object' && 'references' in choice)
      return [column, { references: { entity: choice.references } }] as const;
    const key = keySpec(choice, `The key of ${name}.${column}`);
    return [column, { key, scope: [...key.scope], isId: column === 'id' }] as const;
  });
  return { name, properties: Object.fromEntries(properties) };
}

function insertWithKeys(
  keys: Keys<string, pg.Client>,
  { _single: insert }: Builder,
  on: pg.Client | undefined,
  run: () => unknown,
) {
  const { table, schema, merge } = insert;
  const entity = keys.entity(table);
  if (schema || typeof insert.insert === 'function' || 'toSQL' in insert.insert)
    throw new KeyflakeError(
      'UNSUPPORTED',
      `${table} gets keys only for rows given as objects, and without withSchema().`,
    );
  const rows = [insert.insert].flat().map((row) => ({ ...row }));
  insert.insert = rows;

  // A bare merge() would set every column, and so give a stored row the new row's keys.
  const columns = [...new Set(rows.flatMap(Object.keys))];
  if (merge && !merge.updates)
    insert.merge = { updates: columns.filter((column) => !entity.keys.has(column)) };

  for (const column of columns) {
    const key = entity.property(column)?.key;
    for (const row of key ? rows : [])
      if (row[column] != null) row[column] = key?.toParameter(row[column], 'postgres');
  }
  const newRows = rows.map((row) => ({
    entity: table,
    mayBeSkipped: Boolean(insert.onConflict),
    get: (column: string) => row[column],
    set(column: string, key: unknown) {
      row[column] = key;
    },
  }));
  return keys.insert(newRows, on, run);
}
