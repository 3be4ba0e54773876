// Wraps a dialect's driver, to fill each statement's slots and to read its keys back.
import type { CompiledQuery, DatabaseConnection, Driver, OperationNode, QueryResult } from 'kysely';
import type { Keys } from '../../kit/index.js';
import { Slots } from '../../sql/slots.js';
import type { MappedTable, TableMap } from '../declare/table-map.js';
import type { AnyQuery, QueryScope } from '../read/query-scope.js';
import { readRows } from '../read/results.js';
import type { Binding, InsertNotes } from '../write/insert.js';
import { forwarding } from './forwarding.js';

/** A connection, as the kit is lent it. */
export interface Lent {
  connection: Pick<DatabaseConnection, 'executeQuery'>;
  transaction?: object;
}

export interface KeyedDialect extends Binding {
  map: TableMap;
  scopeOf(statement: OperationNode): QueryScope;
  keys: Keys<MappedTable, Lent>;
  /** By the node of a compiled statement that has any. */
  notesOf: WeakMap<OperationNode, InsertNotes>;
  /** Borrows a connection for each statement. Set once Kysely has made its driver. */
  pool?: Lent;
  /** By the driver's connection, and by ours. */
  connections: WeakMap<object, Lent & { inner: DatabaseConnection; connection: DatabaseConnection }>;
}

/** Makes keys as each statement is sent, and reads them back in their own type. */
export function keyedDriver(inner: Driver, keyed: KeyedDialect): Driver {
  async function executeQuery<Row>(query: CompiledQuery): Promise<QueryResult<Row>> {
    const connection = await inner.acquireConnection();
    return connection.executeQuery<Row>(query).finally(() => inner.releaseConnection(connection));
  }
  keyed.pool = { connection: { executeQuery } };

  const known = keyed.connections;
  const stateOf = (connection: DatabaseConnection) => known.get(connection) ?? adopt(connection);

  const ours = (connection: DatabaseConnection) => stateOf(connection).connection;

  /** Before the first key, the store connects while Kysely does, and not after it. */
  let hasConnectedStore = false;
  function connectStoreEarly(): void {
    if (hasConnectedStore || !keyed.hasKeyedInsert) return;
    hasConnectedStore = true;
    keyed.keys.connectEarly();
  }

  function adopt(connection: DatabaseConnection) {
    const state = { inner: connection, connection, transaction: undefined as object | undefined };
    state.connection = keyedConnection(connection, keyed, state);
    known.set(connection, state).set(state.connection, state);
    return state;
  }

  // The driver is given our connection for its own statements, since that is the one that Kysely logs.
  return forwarding(inner, {
    acquireConnection(...args) {
      connectStoreEarly();
      return inner.acquireConnection(...args).then(ours);
    },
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
  { dialect, scopeOf, keys, notesOf }: KeyedDialect,
  lent: Lent,
): DatabaseConnection {
  function withKeys<T>(
    compiled: CompiledQuery,
    send: (query: CompiledQuery) => T | Promise<T>,
  ): T | Promise<T> {
    const { sql, query, queryId } = compiled;
    const notes = notesOf.get(query);
    const slots = Slots.in<MappedTable>(compiled.parameters, notes?.given);
    if (!slots) return send(compiled);
    const rows = slots.rowsFor();
    const write = () => send({ sql, parameters: slots.fill([...compiled.parameters], rows), query, queryId });
    if (!notes) return keys.insert(rows, lent, write);
    return keys.requireDefaults(notes.leftToDatabase, lent).then(() => keys.insert(rows, lent, write));
  }

  function read<Row>({ query }: CompiledQuery, result: QueryResult<Row>): QueryResult<Row> {
    if (result.rows.length > 0)
      readRows(result.rows as Record<string, unknown>[], scopeOf(query).result(), dialect);
    return result;
  }

  return forwarding(inner, {
    executeQuery<Row>(query: CompiledQuery, ...rest: []) {
      const sending = withKeys(query, (filled) => inner.executeQuery<Row>(filled, ...rest));
      const { selections, returning } = query.query as AnyQuery;
      return selections || returning
        ? Promise.resolve(sending).then((result) => read(query, result))
        : Promise.resolve(sending);
    },
    async *streamQuery<Row>(query: CompiledQuery, ...rest: [number?]) {
      for await (const result of await withKeys(query, (filled) => inner.streamQuery<Row>(filled, ...rest)))
        yield read(query, result);
    },
  });
}
