// `withKeys` and `keysOf` for Kysely.
import type { CompiledQuery, Dialect, DialectAdapter, Kysely, Selectable } from 'kysely';
import {
  checkKeyOptions,
  type EntityKeys,
  type EntityTypes,
  invalidOption,
  releaseWide,
  type StrangersTo,
} from '../kit/index.js';
import type { KyselyKeyOptions } from './declare/table-map.js';
import { keyedDialect } from './host.js';
import { keyedCompiler } from './patches/keyed-compiler.js';
import { type KeyedDialect, keyedDriver } from './patches/keyed-driver.js';
import { checkParts, executorOf } from './patches/table.js';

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

/**
 * A dialect that gives new rows their keys.
 *
 * @example
 * new Kysely({ dialect: withKeys(new PostgresDialect({ pool }), { client: pool, tables: { orders: 'snowflake' } }) });
 */
export function withKeys(inner: Dialect, options: KyselyKeyOptions): Dialect {
  if (typeof inner?.createAdapter !== 'function')
    throw invalidOption('dialect', inner, 'a Kysely dialect, such as new PostgresDialect({ pool })');
  checkKeyOptions(options, 'withKeys()', ['client', 'tables', 'references']);
  const adapter = inner.createAdapter();
  const keyed = keyedDialect(inner, adapter, options);
  checkParts(keyed.dialect);
  keyedDialects.set(adapter, keyed);
  return {
    createAdapter: () => adapter,
    createIntrospector: (db) => inner.createIntrospector(db),
    createDriver: () => keyedDriver(inner.createDriver(), keyed),
    createQueryCompiler: () => keyedCompiler(inner.createQueryCompiler(), keyed),
  };
}

/** The keys of a `Kysely` whose dialect went through `withKeys`. */
export function keysOf<Db>(db: Kysely<Db>): KyselyKeys<Db> {
  const adapter = db && executorOf(db)?.adapter;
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
