import { CompiledQuery, type DatabaseConnection, type Driver, type QueryResult } from 'kysely';
import { Keyring, onceFor, sqlAccess, type TableAccess, wrapMethod, writeWithKeys } from '../kit/index.js';
import type { SqlDialect } from '../stores/index.js';
import { KeySlot } from './key-transformer.js';
import { readKeys } from './results.js';
import { Names } from './shapes.js';
import type { TableMap } from './table-map.js';

type Result = QueryResult<Record<string, unknown>>;
type Execute = (query: CompiledQuery) => Promise<Result>;

export interface KeyedDialect {
  /** Undefined for a database that takes only text keys. */
  dialect?: SqlDialect;
  map: TableMap;
  keyring: Keyring;
  owner: object;
}

export function accessThrough(
  execute: Execute,
  { dialect = 'sqlite' }: KeyedDialect,
  transactionOf?: () => object | undefined,
): TableAccess {
  const query = async (sql: string, values: unknown[]) =>
    (await execute(CompiledQuery.raw(sql, values))).rows;
  return sqlAccess({
    dialect,
    query,
    get transaction() {
      return transactionOf?.();
    },
  });
}

/** Makes keys as each statement is sent, and reads them back in their own type. */
export function keyDriver(driver: Driver, keyed: KeyedDialect): Driver {
  const transactions = new WeakMap<DatabaseConnection, object>();
  const accessOf = (connection: DatabaseConnection) =>
    accessThrough(
      (query) => connection.executeQuery(query),
      keyed,
      () => transactions.get(connection),
    );

  wrapMethod<Driver, unknown[], Promise<DatabaseConnection>>(
    driver,
    'acquireConnection',
    async (_, args, acquire) => {
      const connection = await acquire(...args);
      onceFor(connection, 'kysely-connection', () =>
        keyConnection(connection, keyed, () => accessOf(connection)),
      );
      return connection;
    },
  );
  wrapMethod<Driver, [DatabaseConnection]>(driver, 'beginTransaction', async (_, args, begin) => {
    // SQLite's store is a file of its own, which no transaction can hold up.
    if (keyed.dialect !== 'sqlite') await keyed.keyring.beforeTransaction(accessOf(args[0]));
    await begin(...args);
    transactions.set(args[0], {});
  });
  for (const name of ['commitTransaction', 'rollbackTransaction']) {
    wrapMethod<Driver, [DatabaseConnection]>(driver, name, (_, args, end) => {
      transactions.delete(args[0]);
      return end(...args);
    });
  }
  wrapMethod<Driver>(driver, 'destroy', (_, args, destroy) =>
    Keyring.closeAll(keyed.owner).then(() => destroy(...args)),
  );
  return driver;
}

function keyConnection(
  connection: DatabaseConnection,
  { dialect, map }: KeyedDialect,
  access: () => TableAccess,
): void {
  async function withKeys<T>(
    query: CompiledQuery,
    send: (query: CompiledQuery) => T | Promise<T>,
  ): Promise<T> {
    const slots = query.parameters.filter((each) => each instanceof KeySlot);
    if (slots.length === 0) return send(query);
    return writeWithKeys(
      slots.map(({ place }) => place),
      access(),
      (keys) => {
        const made = keys.values();
        const fill = (each: unknown) =>
          each instanceof KeySlot ? each.place.field.toParameter(made.next().value, dialect) : each;
        return send({ ...query, parameters: query.parameters.map(fill) });
      },
    );
  }

  function read({ query }: CompiledQuery, result: Result): Result {
    const shape = result.rows.length > 0 ? new Names(map, query).result() : undefined;
    if (shape?.size) for (const row of result.rows) readKeys(row, shape, dialect);
    return result;
  }

  wrapMethod<unknown, [CompiledQuery, ...unknown[]], Promise<Result>>(
    connection,
    'executeQuery',
    async (_, [query, ...rest], execute) =>
      read(query, await withKeys(query, (filled) => execute(filled, ...rest))),
  );
  wrapMethod<unknown, [CompiledQuery, ...unknown[]], AsyncIterable<Result>>(
    connection,
    'streamQuery',
    async function* (_, [query, ...rest], stream) {
      for await (const result of await withKeys(query, (filled) => stream(filled, ...rest)))
        yield read(query, result);
    },
  );
}
