import type { CompiledQuery, DatabaseConnection, Driver, QueryResult } from 'kysely';
import type { Keys, NewRow } from '../kit/index.js';
import type { SqlDialect } from '../stores/index.js';
import { forwarding } from './forwarding.js';
import { KeySlot } from './key-slots.js';
import { readKeys } from './results.js';
import { Names } from './shapes.js';
import type { MappedTable, TableMap } from './table-map.js';

/** A connection, as the kit is lent it. */
export interface Lent {
  connection: Pick<DatabaseConnection, 'executeQuery'>;
  transaction?: object;
}

export interface KeyedDialect {
  /** Undefined for a database that takes only text keys. */
  dialect?: SqlDialect;
  map: TableMap;
  keys: Keys<MappedTable, Lent>;
}

/** Makes keys as each statement is sent, and reads them back in their own type. */
export function keyedDriver(inner: Driver, keyed: KeyedDialect): Driver {
  /** By the driver's connection, and by ours. */
  const known = new WeakMap<object, Lent & { inner: DatabaseConnection; connection: DatabaseConnection }>();
  const stateOf = (connection: DatabaseConnection) => known.get(connection) ?? adopt(connection);

  function adopt(connection: DatabaseConnection) {
    const state = { inner: connection, connection, transaction: undefined as object | undefined };
    state.connection = keyedConnection(connection, keyed, state);
    known.set(connection, state).set(state.connection, state);
    return state;
  }

  // The driver is given our connection for its own statements, since that is the one that Kysely logs.
  return forwarding(inner, {
    acquireConnection: async (...args) => stateOf(await inner.acquireConnection(...args)).connection,
    releaseConnection: (connection, ...rest) => inner.releaseConnection(stateOf(connection).inner, ...rest),
    async beginTransaction(connection, settings) {
      await keyed.keys.beforeTransaction(stateOf(connection));
      await inner.beginTransaction(connection, settings);
      stateOf(connection).transaction = {};
    },
    commitTransaction(connection) {
      stateOf(connection).transaction = undefined;
      return inner.commitTransaction(connection);
    },
    rollbackTransaction(connection) {
      stateOf(connection).transaction = undefined;
      return inner.rollbackTransaction(connection);
    },
    destroy: (...args) => keyed.keys.close().then(() => inner.destroy(...args)),
  });
}

function keyedConnection(
  inner: DatabaseConnection,
  { dialect, map, keys }: KeyedDialect,
  lent: Lent,
): DatabaseConnection {
  function withKeys<T>(query: CompiledQuery, send: (query: CompiledQuery) => T | Promise<T>): T | Promise<T> {
    if (!query.parameters.some((each) => each instanceof KeySlot)) return send(query);
    const parameters = [...query.parameters];
    const rows: NewRow<MappedTable>[] = [];
    for (const [at, each] of parameters.entries())
      if (each instanceof KeySlot) rows.push(each.rowIn(parameters, at));
    return keys.insert(rows, lent, () => send({ ...query, parameters }));
  }

  function read<Row>({ query }: CompiledQuery, result: QueryResult<Row>): QueryResult<Row> {
    const shape = result.rows.length > 0 ? new Names(map, query).result() : undefined;
    if (shape?.size) for (const row of result.rows) readKeys(row as Record<string, unknown>, shape, dialect);
    return result;
  }

  return forwarding(inner, {
    executeQuery: async <Row>(query: CompiledQuery, ...rest: []) =>
      read(query, await withKeys(query, (filled) => inner.executeQuery<Row>(filled, ...rest))),
    async *streamQuery<Row>(query: CompiledQuery, ...rest: [number?]) {
      for await (const result of await withKeys(query, (filled) => inner.streamQuery<Row>(filled, ...rest)))
        yield read(query, result);
    },
  });
}
