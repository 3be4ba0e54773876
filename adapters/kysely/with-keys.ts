import {
  CompiledQuery,
  type Dialect,
  type DialectAdapter,
  type Kysely,
  MysqlAdapter,
  PostgresAdapter,
  type QueryCompiler,
  type QueryExecutor,
  type Selectable,
  SqliteAdapter,
} from 'kysely';
import {
  bindIntegersExactly,
  checkKeyOptions,
  createKeys,
  defaultStore,
  type EntityKeys,
  type EntityTypes,
  invalidOption,
  KeyflakeError,
  type Keys,
  readIntegersExactly,
  releaseWide,
  type StrangersTo,
  sqlAccess,
} from '../kit/index.js';
import type { SqlDialect } from '../stores/index.js';
import { type InsertNotes, isPlainInsert, withSlots } from './key-slots.js';
import { type KeyedDialect, keyedDriver, type Lent } from './keyed-driver.js';
import { scopesIn } from './query-scope.js';
import { rewrite, tableAt } from './rewrite.js';
import { withExactSelections } from './selections.js';
import { type KyselyKeyOptions, type MappedTable, TableMap } from './table-map.js';

interface KyselyTypes<Db> extends EntityTypes {
  entity: keyof Db & string;
  row: Selectable<Db[this['given'] & keyof Db]>;
  path: never;
  brand: this['given'];
  strangers: StrangersTo<keyof this['row'], { [Name in keyof Db]: Selectable<Db[Name]> }[keyof Db]>;
}

/** The keys of a `Kysely`. An entity is the name of a table. */
export type KyselyKeys<Db> = EntityKeys<KyselyTypes<Db>>;

/** By the dialect's adapter, which a `Kysely` shares with its transactions and copies. */
const keyedDialects = releaseWide('kysely-dialects', () => new WeakMap<DialectAdapter, KeyedDialect>());

/** The one private part of Kysely that is used. */
const executorOf = (db: object) => (db as { getExecutor?(): QueryExecutor }).getExecutor?.();
const adapterOf = (db: object) => executorOf(db)?.adapter;

/** A dialect that gives new rows their keys: `new Kysely({ dialect: withKeys(dialect, { client, tables }) })`. */
export function withKeys(inner: Dialect, options: KyselyKeyOptions): Dialect {
  if (typeof inner?.createAdapter !== 'function')
    throw invalidOption('dialect', inner, 'a Kysely dialect, such as new PostgresDialect({ pool })');
  checkKeyOptions(options, 'withKeys()', ['client', 'tables', 'references']);
  const adapter = inner.createAdapter();
  const dialect = dialectOf(adapter);
  const map: TableMap = new TableMap(options ?? {}, dialect, (table) => keys.entity(table));
  const { client, store } = options;
  if (client && Object(client) !== client)
    throw invalidOption('client', client, 'the pool or database that the dialect was given');

  const keys: Keys<MappedTable, Lent> = createKeys<MappedTable, Lent>(
    {
      client: client ?? inner,
      isClient: (other) => adapterOf(other) === adapter,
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
      access: (lent = keyed.pool) =>
        sqlAccess({
          dialect: dialect ?? 'sqlite',
          query: async (sql, values) =>
            (
              await (lent as Lent).connection.executeQuery<Record<string, unknown>>(
                CompiledQuery.raw(sql, values),
              )
            ).rows,
          get transaction() {
            return lent?.transaction;
          },
        }),
    },
    options,
  );

  const fields = [...map.tables.values()].flatMap((table) => keys.entity(table).ownKeys);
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
  if (client && integer) readIntegersExactly(client);
  if (client && integer && dialect === 'mysql') bindIntegersExactly(client);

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
  keyedDialects.set(adapter, keyed);
  return {
    createAdapter: () => adapter,
    createIntrospector: (db) => inner.createIntrospector(db),
    createDriver: () => keyedDriver(inner.createDriver(), keyed),
    createQueryCompiler: () => keyedCompiler(inner.createQueryCompiler(), keyed),
  };
}

function dialectOf(adapter: DialectAdapter): SqlDialect | undefined {
  if (adapter instanceof PostgresAdapter) return 'postgres';
  if (adapter instanceof MysqlAdapter) return 'mysql';
  return adapter instanceof SqliteAdapter ? 'sqlite' : undefined;
}

/** After every plugin, so that names are the database's own. */
function keyedCompiler(inner: QueryCompiler, keyed: KeyedDialect): QueryCompiler {
  const { dialect, map, scopeOf } = keyed;
  const compile: QueryCompiler['compileQuery'] = (given, id) => {
    if (isPlainInsert(given)) {
      const table = tableAt(given.into, map);
      return inner.compileQuery(table ? withSlots(given, table, keyed, true) : given, id);
    }
    const query = rewrite(given, scopeOf(given), keyed);
    const sent = withExactSelections(query, scopeOf(query), dialect);
    // Rows are read by the query as it was before its JSON was cast.
    return sent === query ? inner.compileQuery(query, id) : { ...inner.compileQuery(sent, id), query };
  };

  function takeNotes(): InsertNotes | undefined {
    const { notes } = keyed;
    if (notes.given.length + notes.leftToDatabase.length === 0) return undefined;
    keyed.notes = { given: [], leftToDatabase: [] };
    return notes;
  }

  return {
    compileQuery(given, id) {
      // A statement that was refused may have left some.
      takeNotes();
      const compiled = compile(given, id);
      const notes = takeNotes();
      if (notes) keyed.notesOf.set(compiled.query, notes);
      return compiled;
    },
  };
}

/** The keys of a `Kysely` whose dialect went through `withKeys`. */
export function keysOf<Db>(db: Kysely<Db>): KyselyKeys<Db> {
  const adapter = db && adapterOf(db);
  const keyed = adapter && keyedDialects.get(adapter);
  if (!keyed) throw invalidOption('db', db, 'a Kysely whose dialect is wrapped in withKeys()');
  const executeQuery = <Row>(query: CompiledQuery) =>
    db.withoutPlugins().executeQuery(query as CompiledQuery<Row>);
  const connection = { executeQuery };
  const handle = keyed.keys.handleOn({ connection });
  if (!db.isTransaction) return handle as unknown as KyselyKeys<Db>;

  const next: typeof handle.next = async (name, options) => {
    const lent = await executorOf(db)?.provideConnection(async (own) => keyed.connections.get(own));
    return keyed.keys
      .handleOn({
        connection,
        get transaction() {
          return lent?.transaction;
        },
      })
      .next(name, options);
  };
  return { ...handle, next } as unknown as KyselyKeys<Db>;
}
