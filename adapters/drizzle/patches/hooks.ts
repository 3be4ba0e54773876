// The patches on methods that a database shares with others, or with its driver. host.ts has those on its own.
import { is, type Query, Table } from 'drizzle-orm';
import { SQLiteInsertBase } from 'drizzle-orm/sqlite-core';
import { onceFor, releaseWide } from '../../kit/index.js';
import { keyTypesOf } from '../declare/definitions.js';
import { exactBuilders, type KeyedDatabase } from '../host.js';
import { preparePublic } from '../read/public-runs.js';
import { statementOf } from '../read/public-statements.js';
import { PreparedSync, preparedAsync, runBatch } from '../write/execution.js';
import { slotsIn } from '../write/insert.js';
import {
  askForBigNumbers,
  type Builder,
  cacheable,
  type Database,
  type Prepared,
  type Session,
} from './internals.js';
import { batchMethods, type Flavour, PATCHES, relationalBuilders } from './table.js';

/** By the SQL builder, which a database shares with all its transactions. */
export const keyedDatabases = releaseWide('drizzle-databases', () => new WeakMap<Builder, KeyedDatabase>());

export function hookDrizzle(db: Database, keyed: KeyedDatabase): void {
  const { dialect, isOne } = keyed.release;
  // On the classes, since each transaction makes a session of its own.
  const sessions: object = Object.getPrototypeOf(db.session);
  onceFor(sessions, 'drizzle-sessions', () => {
    hookPreparing(sessions, { dialect, isOne });
    hookBatches(sessions, db);
  });
  const builders: object = Object.getPrototypeOf(db.dialect);
  onceFor(builders, 'drizzle-replicas', () => hookReplicas(builders, keyed));
  if (db.resultKind === 'sync' && !isOne) onceFor(SQLiteInsertBase, 'drizzle-awaiting', hookAwaitedInserts);
  const client = db.$client ?? db;
  onceFor(client, 'drizzle-close', () => hookClosing(client, keyed.close));
}

function hookPreparing(sessions: object, flavour: Flavour): void {
  PATCHES.wrap<Session, [Query, ...unknown[]], Prepared>(
    sessions,
    'Session.prepareQuery',
    (session, [query, ...rest], original) => {
      const statement = statementOf(query);
      const isExactMysql = flavour.dialect === 'mysql' && exactBuilders.has(session.dialect);
      function prepare(each: Query): Prepared {
        const prepareWith = (...others: unknown[]) =>
          original(isExactMysql ? cacheable(session, each) : each, ...others);
        const prepared = statement
          ? preparePublic(prepareWith, rest, statement, { ...flavour, hasCache: 'cache' in session })
          : prepareWith(...rest);
        if (isExactMysql) askForBigNumbers(session, prepared);
        return prepared;
      }

      const keyed = keyedDatabases.get(session.dialect);
      const slots = keyed && slotsIn(query);
      if (!slots) return prepare(query);
      const execution = keyed.executionOn(session);
      return execution.isSync
        ? new PreparedSync(query, slots, prepare, execution)
        : preparedAsync(query, slots, prepare, execution);
    },
  );
}

function hookBatches(sessions: object, db: Database): void {
  for (const name of batchMethods(db)) {
    PATCHES.wrap<Session, [object[], unknown?]>(
      sessions,
      `Session.${name}`,
      (session, [queries, options], send) => {
        const execution = keyedDatabases.get(session.dialect)?.executionOn(session);
        if (!execution) return send(queries, options);
        return runBatch(queries as Parameters<typeof runBatch>[0], execution, (filled) =>
          send(filled, options),
        );
      },
    );
  }
}

interface Read {
  table?: unknown;
  joins?: { table: unknown }[];
}

const hasKeys = (table: unknown) => is(table, Table) && keyTypesOf(table).hasAny;
const readsKeys = ({ table, joins }: Read) => hasKeys(table) || joins?.some((join) => hasKeys(join.table));

/** `withReplicas` does not tell a primary of its replicas. So any database is made exact when it first reads a keyed table. */
function hookReplicas(builders: object, keyed: KeyedDatabase): void {
  for (const name of ['buildSelectQuery', ...relationalBuilders(keyed.release)] as const) {
    PATCHES.wrap<Record<string, (read: Read) => unknown>, [Read]>(
      builders,
      `Dialect.${name}`,
      (builder, [read], build) => {
        if (exactBuilders.has(builder) || !readsKeys(read)) return build(read);
        keyed.makeExact({ dialect: builder });
        return builder[name]?.(read);
      },
    );
  }
}

/** Before 1.0, `await insert` and `insert.run()` end in the same call on a sync driver, and only the first can wait. */
function hookAwaitedInserts(): void {
  PATCHES.wrap<{ dialect: Builder; _prepare(): Prepared }>(
    SQLiteInsertBase.prototype,
    'SQLiteInsert.execute',
    async (insert, args, execute) => {
      if (!keyedDatabases.has(insert.dialect)) return execute(...args);
      const prepared = insert._prepare();
      return prepared instanceof PreparedSync ? prepared.executeAwaited() : prepared.execute();
    },
  );
}

/** Drizzle has no close of its own, so the lease is given back when its client is closed. D1 has nothing to close. */
function hookClosing(client: object, closeKeys: () => Promise<void>): void {
  const isPglite = 'waitReady' in client;
  if ('end' in client || isPglite)
    PATCHES.wrap(client, isPglite ? 'Client.close' : 'Client.end', (_, args, end) =>
      closeKeys().then(() => end(...args)),
    );
  else if ('close' in client)
    PATCHES.wrap(client, 'Client.close', (_, args, close) => {
      // These close at once, and their store is apart from them.
      closeKeys().catch(() => {});
      return close(...args);
    });
}
