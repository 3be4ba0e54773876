// Describes a Kysely dialect and the user's list of tables to the kit.
import {
  CompiledQuery,
  type Dialect,
  type DialectAdapter,
  MysqlAdapter,
  PostgresAdapter,
  SqliteAdapter,
} from 'kysely';
import {
  bindIntegersExactly,
  createKeys,
  defaultStore,
  invalidOption,
  type KeyField,
  KeyflakeError,
  type Keys,
  readIntegersExactly,
  type SqlSession,
  sqlAccess,
} from '../kit/index.js';
import type { SqlDialect } from '../stores/index.js';
import { type KyselyKeyOptions, type MappedTable, TableMap } from './declare/table-map.js';
import type { KeyedDialect, Lent } from './patches/keyed-driver.js';
import { executorOf } from './patches/table.js';
import { scopesIn } from './read/query-scope.js';

/** `adapter` is what a `Kysely` shares with its transactions and copies. */
export function keyedDialect(
  inner: Dialect,
  adapter: DialectAdapter,
  options: KyselyKeyOptions,
): KeyedDialect {
  const dialect = dialectOf(adapter);
  const map: TableMap = new TableMap(options ?? {}, dialect, (table) => keys.entity(table));
  const { client } = options;
  if (client && Object(client) !== client)
    throw invalidOption('client', client, 'the pool or database that the dialect was given');

  const keys: Keys<MappedTable, Lent> = createKeys<MappedTable, Lent>(
    {
      client: client ?? inner,
      isClient: (other) => executorOf(other)?.adapter === adapter,
      entities: () => map.tables.values(),
      describe: (table) => table,
      find: (name) => map.get(name),
      toStored(table, property, value) {
        const { key, holder = key } = keys.entity(table).property(property) ?? {};
        return holder ? holder.toStored(value, dialect) : value;
      },
      store: () => defaultStore(client),
      knowsReference: (table, column) => map.hasColumn(table, column),
      needsExactDriver: true,
      access: (lent = keyed.pool) => sqlAccess(sessionOn(lent as Lent, dialect ?? 'sqlite')),
    },
    options,
  );

  const fields = [...map.tables.values()].flatMap((table) => keys.entity(table).ownKeys);
  checkKeys(fields, dialect, options);
  if (client && fields.some(({ spec }) => spec.type === 'integer')) {
    readIntegersExactly(client);
    if (dialect === 'mysql') bindIntegersExactly(client);
  }

  const bindsBigInts = dialect === 'mysql' || (client && 'defaultSafeIntegers' in client);
  const keyed: KeyedDialect = {
    dialect,
    bindsBigInts,
    map,
    keys,
    scopeOf: scopesIn(map),
    notes: { given: [], leftToDatabase: [] },
    notesOf: new WeakMap(),
    connections: new WeakMap(),
  };
  return keyed;
}

function sessionOn(lent: Lent, dialect: SqlDialect): SqlSession {
  return {
    dialect,
    async query(sql, values) {
      const { rows } = await lent.connection.executeQuery<Record<string, unknown>>(
        CompiledQuery.raw(sql, values),
      );
      return rows;
    },
    get transaction() {
      return lent?.transaction;
    },
  };
}

function checkKeys(
  fields: KeyField[],
  dialect: SqlDialect | undefined,
  { client, store }: KyselyKeyOptions,
): void {
  const integer = fields.find(({ spec }) => spec.type === 'integer');
  if (integer && !dialect)
    throw new KeyflakeError(
      'UNSUPPORTED',
      `${integer.label} is an integer key, which works on SQLite, MySQL and PostgreSQL. Use a text key, such as a UUID.`,
    );
  if (!client && !store && fields.some((field) => field.needsStore))
    throw new KeyflakeError(
      'NOT_SET_UP',
      'Snowflakes and tickets need a database. Pass the pool or database that the dialect was given as client, or a store from "keyflake/stores".',
    );
}

function dialectOf(adapter: DialectAdapter): SqlDialect | undefined {
  if (adapter instanceof PostgresAdapter) return 'postgres';
  if (adapter instanceof MysqlAdapter) return 'mysql';
  return adapter instanceof SqliteAdapter ? 'sqlite' : undefined;
}
