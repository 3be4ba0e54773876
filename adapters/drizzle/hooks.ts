// Methods that a database shares with others, or with its driver. Databases without keys pass straight through.
import { is, type Query, Table } from 'drizzle-orm';
import { SQLiteInsertBase } from 'drizzle-orm/sqlite-core';
import { onceFor, releaseWide, wrapMethod } from '../kit/index.js';
import type { SqlDialect } from '../stores/index.js';
import { keyTypesOf } from './columns.js';
import { PreparedSync, preparedAsync, runBatch } from './execution.js';
import {
  askForBigNumbers,
  type Builder,
  cacheable,
  type Prepared,
  READ_BUILDERS,
  type Session,
} from './internals.js';
import { slotsIn } from './key-slots.js';
import { exactBuilders, type KeyedDatabase } from './keyed-database.js';
import { preparePublic } from './public-runs.js';
import { statementOf } from './public-statements.js';

/** By the SQL builder, which a database shares with all its transactions. */
export const keyedDatabases = releaseWide('drizzle-databases', () => new WeakMap<Builder, KeyedDatabase>());

/** On the class, since each transaction makes a session of its own. */
export function hookSessions(session: Session, dialect: SqlDialect): void {
  const prototype: object = Object.getPrototypeOf(session);
  onceFor(prototype, 'drizzle-sessions', () => {
    wrapMethod<Session, [Query, ...unknown[]], Prepared>(
      prototype,
      'prepareQuery',
      (own, [query, ...rest], original) => {
        const keyed = keyedDatabases.get(own.dialect);
        const statement = statementOf(query);
        const prepare = (each: Query) => {
          const isExactMysql = dialect === 'mysql' && exactBuilders.has(own.dialect);
          const prepareWith = (...others: unknown[]) =>
            original(isExactMysql ? cacheable(own, each) : each, ...others);
          const prepared = statement
            ? preparePublic(prepareWith, rest, statement, dialect)
            : prepareWith(...rest);
          if (isExactMysql) askForBigNumbers(own, prepared);
          return prepared;
        };
        const slots = keyed && slotsIn(query);
        if (!slots) return prepare(query);
        const execution = keyed.executionOn(own);
        return execution.isSync
          ? new PreparedSync(query, slots, prepare, execution)
          : preparedAsync(query, slots, prepare, execution);
      },
    );
    for (const name of ['batch', 'pipeline', 'parallel'].filter((each) => each in prototype)) {
      wrapMethod<Session, [object[], unknown?]>(prototype, name, (own, [queries, options], send) => {
        const execution = keyedDatabases.get(own.dialect)?.executionOn(own);
        if (!execution) return send(queries, options);
        return runBatch(queries as Parameters<typeof runBatch>[0], execution, (filled) =>
          send(filled, options),
        );
      });
    }
  });
}

/** `withReplicas` does not tell a primary of its replicas. So any database is made exact when it first reads a keyed table. */
export function hookReplicas(builder: Builder, keyed: KeyedDatabase): void {
  const prototype: object = Object.getPrototypeOf(builder);
  const hasKeys = (table: unknown) => is(table, Table) && keyTypesOf(table).hasAny;
  type Read = { table?: unknown; joins?: { table: unknown }[] };
  onceFor(prototype, 'drizzle-replicas', () => {
    for (const name of READ_BUILDERS.filter((each) => each in prototype)) {
      wrapMethod<Record<string, (read: Read) => unknown>, [Read]>(prototype, name, (own, [read], build) => {
        if (
          exactBuilders.has(own) ||
          !(hasKeys(read.table) || read.joins?.some(({ table }) => hasKeys(table)))
        )
          return build(read);
        keyed.makeExact({ dialect: own });
        return own[name]?.(read);
      });
    }
  });
}

/** Before 1.0, `await insert` and `insert.run()` end in the same call on a sync driver, and only the first can wait. */
export function hookAwaitedInserts(): void {
  const { prototype } = SQLiteInsertBase;
  if (!('execute' in prototype)) return;
  onceFor(prototype, 'drizzle-awaiting', () =>
    wrapMethod<{ dialect: Builder; _prepare(): Prepared }>(
      prototype,
      'execute',
      async (insert, args, execute) => {
        if (!keyedDatabases.has(insert.dialect)) return execute(...args);
        const prepared = insert._prepare();
        return prepared instanceof PreparedSync ? prepared.executeAwaited() : prepared.execute();
      },
    ),
  );
}

/** Drizzle has no close of its own, so the lease is given back when its client is closed. */
export function closeWith(client: object, closeKeys: () => Promise<void>): void {
  onceFor(client, 'drizzle-close', () => {
    const isPglite = 'waitReady' in client;
    if ('end' in client || isPglite)
      wrapMethod(client, isPglite ? 'close' : 'end', (_, args, end) => closeKeys().then(() => end(...args)));
    else if ('close' in client)
      wrapMethod(client, 'close', (_, args, close) => {
        // These close at once, and their store is apart from them.
        closeKeys().catch(() => {});
        return close(...args);
      });
  });
}
