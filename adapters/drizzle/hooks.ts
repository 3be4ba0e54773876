// Methods that a database shares with others, or with its driver. Databases without keys pass straight through.
import type { Query } from 'drizzle-orm';
import { SQLiteInsertBase } from 'drizzle-orm/sqlite-core';
import { onceFor, releaseWide, wrapMethod } from '../kit/index.js';
import { preparedAsync, preparedSync, runBatch } from './execution.js';
import { askForBigNumbers, type Builder, cacheable, type Prepared, type Session } from './internals.js';
import { slotsIn } from './key-slots.js';
import type { KeyedDatabase } from './keyed-database.js';

/** By the SQL builder, which a database shares with all its transactions. */
export const keyedDatabases = releaseWide('drizzle-databases', () => new WeakMap<Builder, KeyedDatabase>());

/** On the class, since each transaction makes a session of its own. */
export function hookSessions(session: Session): void {
  const prototype: object = Object.getPrototypeOf(session);
  onceFor(prototype, 'drizzle-sessions', () => {
    wrapMethod<Session, [Query, ...unknown[]], Prepared>(
      prototype,
      'prepareQuery',
      (own, [query, ...rest], original) => {
        const keyed = keyedDatabases.get(own.dialect);
        const prepare = (each: Query) => {
          const prepared = original(keyed?.dialect === 'mysql' ? cacheable(own, each) : each, ...rest);
          if (keyed?.dialect === 'mysql') askForBigNumbers(prepared);
          return prepared;
        };
        const slots = keyed && slotsIn(query);
        if (!slots) return prepare(query);
        const execution = keyed.executionOn(own);
        return (execution.isSync ? preparedSync : preparedAsync)(query, slots, prepare, execution);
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

/** Before 1.0, `await insert` and `insert.run()` end in the same call on a sync driver, and only the first can wait. */
export function hookAwaitedInserts(): void {
  const { prototype } = SQLiteInsertBase;
  if (!('execute' in prototype)) return;
  onceFor(prototype, 'drizzle-awaiting', () =>
    wrapMethod<{ dialect: Builder; _prepare(): Prepared }>(
      prototype,
      'execute',
      async (insert, args, execute) =>
        keyedDatabases.has(insert.dialect) ? insert._prepare().execute() : execute(...args),
    ),
  );
}

/** Drizzle has no close of its own, so the lease is given back when its client is closed. */
export function closeWith(client: object, closeKeys: () => Promise<void>): void {
  onceFor(client, 'drizzle-close', () => {
    if ('end' in client) wrapMethod(client, 'end', (_, args, end) => closeKeys().then(() => end(...args)));
    else if ('close' in client)
      wrapMethod(client, 'close', (_, args, close) => {
        // These close at once, and their store is apart from them.
        closeKeys().catch(() => {});
        return close(...args);
      });
  });
}
