import {
  type CompiledQuery,
  type Dialect,
  type DialectAdapter,
  type Kysely,
  MysqlAdapter,
  PostgresAdapter,
  type QueryCompiler,
  type QueryId,
  type RootOperationNode,
  type Selectable,
  SqliteAdapter,
} from 'kysely';
import {
  checkKeyOptions,
  defaultStore,
  invalidOption,
  KeyflakeError,
  Keyring,
  type KeysHandle,
  keysHandle,
  type NextOptions,
  type NextResult,
  onceFor,
  type Public,
  readIntegersExactly,
  requirePart,
  wrapMethod,
} from '../kit/index.js';
import type { SqlDialect } from '../stores/index.js';
import { KeyTransformer } from './key-transformer.js';
import { accessThrough, type KeyedDialect, keyDriver } from './keyed-driver.js';
import { withJsonAsText } from './results.js';
import { Names } from './shapes.js';
import { type KyselyKeyOptions, TableMap } from './table-map.js';

export interface KyselyKeys<Db> extends KeysHandle {
  /** The key before the insert, in the column's own type. */
  next<Name extends keyof Db & string, const Options extends NextOptions<keyof Db[Name]> = object>(
    table: Name,
    options?: Options,
  ): Promise<NextResult<Selectable<Db[Name]>, Options>>;
  /** A copy of a row, a list or a key, with each key and foreign key as a public id. */
  toPublic<Value>(table: keyof Db & string, value: Value): Public<Value>;
  /** The way back, for an id or a body. Throws INVALID_PUBLIC_ID. */
  fromPublic<Result = unknown>(table: keyof Db & string, input: unknown): Result;
}

const VERSIONS = 'Kysely 0.28 or later';

/** By the dialect's adapter, which a `Kysely` shares with its transactions and copies. */
const keyedDialects = () =>
  onceFor(globalThis, 'kysely-dialects', () => new WeakMap<DialectAdapter, KeyedDialect>());

/** The one private part of Kysely that is used. */
const adapterOf = (db: object) =>
  (db as { getExecutor?(): { adapter?: DialectAdapter } }).getExecutor?.().adapter;

/** A dialect that gives new rows their keys: `new Kysely({ dialect: withKeys(dialect, { client, tables }) })`. */
export function withKeys(inner: Dialect, options: KyselyKeyOptions): Dialect {
  if (typeof inner?.createAdapter !== 'function')
    throw invalidOption('dialect', inner, 'a Kysely dialect, such as new PostgresDialect({ pool })');
  checkKeyOptions(options, 'withKeys()', ['client', 'tables', 'references']);
  const map = new TableMap(options ?? {});
  const adapter = inner.createAdapter();
  requirePart(adapter.supportsReturning, "the dialect's adapter", VERSIONS);
  const dialect = dialectOf(adapter);
  const { client, store } = options;
  if (client && typeof client !== 'object' && typeof client !== 'function')
    throw invalidOption('client', client, 'the pool or database that the dialect was given');
  const integer = map.fields.find(({ spec }) => spec.type === 'integer');
  if (integer && !dialect)
    throw new KeyflakeError(
      'UNSUPPORTED',
      `${integer.label} is an integer key, which works on SQLite, MySQL and PostgreSQL. Use a text key, such as a UUID.`,
    );
  if (!client && !store && map.fields.some((field) => field.needsStore))
    throw new KeyflakeError(
      'NOT_SET_UP',
      'Snowflakes and tickets need a database. Pass the pool or database that the dialect was given as client, or a store from "keyflake/stores".',
    );
  if (client && integer) readIntegersExactly(client);

  const owner = client ?? inner;
  const source = {
    owner,
    isClient: (other: object) => adapterOf(other) === adapter,
    openStore: () => defaultStore(client),
  };
  const keyed = { dialect, map, owner, keyring: new Keyring(map.fields, source, options) };
  keyedDialects().set(adapter, keyed);
  return {
    createAdapter: () => adapter,
    createIntrospector: (db) => inner.createIntrospector(db),
    createDriver: () => keyDriver(inner.createDriver(), keyed),
    createQueryCompiler: () => keyCompiler(inner.createQueryCompiler(), keyed),
  };
}

function dialectOf(adapter: DialectAdapter): SqlDialect | undefined {
  if (adapter instanceof PostgresAdapter) return 'postgres';
  if (adapter instanceof MysqlAdapter) return 'mysql';
  return adapter instanceof SqliteAdapter ? 'sqlite' : undefined;
}

/** After every plugin, so that names are the database's own. */
function keyCompiler(compiler: QueryCompiler, { dialect, map, keyring }: KeyedDialect): QueryCompiler {
  wrapMethod<QueryCompiler, [RootOperationNode, QueryId], object>(
    compiler,
    'compileQuery',
    (_, [given, id], compile) => {
      const node = new KeyTransformer(map, keyring, dialect).transformNode(given, id);
      // Rows are read by the query as it was before its JSON was cast.
      return { ...compile(withJsonAsText(node, new Names(map, node).result(), dialect), id), query: node };
    },
  );
  return compiler;
}

/** The keys of a `Kysely` whose dialect went through `withKeys`. */
export function keysOf<Db>(db: Kysely<Db>): KyselyKeys<Db> {
  const adapter = db && adapterOf(db);
  const keyed = adapter && keyedDialects().get(adapter);
  if (!keyed) throw invalidOption('db', db, 'a Kysely whose dialect is wrapped in withKeys()');
  return keysHandle<string>({
    keyrings: () => [keyed.keyring],
    entityOf: (name) => keyed.map.get(name),
    access: accessThrough(
      (query) => db.withoutPlugins().executeQuery(query as CompiledQuery<Record<string, unknown>>),
      keyed,
    ),
  }) as KyselyKeys<Db>;
}
