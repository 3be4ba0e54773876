import type { Query } from 'drizzle-orm';
import {
  defaultStore,
  type KeyOptions,
  Keyring,
  onceFor,
  sqlAccess,
  type TableAccess,
  wrapMethod,
} from '../kit/index.js';
import type { SqlDialect } from '../stores/index.js';
import { fillSlotsOnRun, noticeAwaiting, runBatch } from './execution.js';
import {
  askForBigNumbers,
  type Builder,
  type Database,
  type InsertConfig,
  type Prepared,
  runRaw,
  type Session,
} from './internals.js';
import { slotsIn, withSlots } from './key-slots.js';
import { Tables } from './tables.js';

/** By the SQL builder, which a database shares with all its transactions. */
export const keyedDatabases = () =>
  onceFor(globalThis, 'drizzle-databases', () => new WeakMap<Builder, KeyedDatabase>());

/** The keys of one `drizzle(…)`. */
export class KeyedDatabase {
  readonly tables: Tables;
  readonly owner: object;
  private readonly isSync: boolean;
  /** Set while a transaction runs on the database's own session, as on a driver with one connection. */
  private transaction?: object;
  private readonly endedSessions = new WeakSet<Session>();

  constructor(
    private readonly db: Database,
    private readonly dialect: SqlDialect,
    options: KeyOptions,
  ) {
    const owner = db.$client ?? db;
    this.owner = owner;
    this.isSync = db.resultKind === 'sync';
    const source = {
      owner,
      isClient: (other: object) => (other as Partial<Database>).dialect === db.dialect,
      openStore: () => defaultStore(db.$client),
      staysLeased: this.isSync,
      stocksTickets: this.isSync,
    };
    this.tables = new Tables(db, dialect, source, options);
    wrapMethod<Builder, [InsertConfig]>(db.dialect, 'buildInsertQuery', (_, [insert], build) =>
      build(withSlots(insert, this.tables.get(insert.table), dialect)),
    );
    hookSessions(db.session);
    this.hookTransactions();
    if (this.isSync) noticeAwaiting();
    closeWith(owner);
  }

  access(session = this.db.session): TableAccess {
    const transactionOf = () => {
      if (session === this.db.session) return this.transaction;
      return this.endedSessions.has(session) ? undefined : session;
    };
    return sqlAccess({
      dialect: this.dialect,
      query: (sql, params) => runRaw(session, this.dialect, { sql, params }),
      get transaction() {
        return transactionOf();
      },
    });
  }

  onPrepared(session: Session, query: Query, prepared: Prepared): void {
    if (this.dialect === 'mysql') askForBigNumbers(prepared);
    const slots = slotsIn(query);
    if (slots.length === 0) return;
    const inTransaction = () => this.transaction !== undefined;
    fillSlotsOnRun(prepared, slots, {
      isSync: this.isSync,
      inTransaction,
      access: () => this.access(session),
    });
  }

  private hookTransactions(): void {
    type Body = (tx: { session: Session }) => unknown;
    wrapMethod<Session, [Body, unknown?]>(this.db.session, 'transaction', (own, [body, config], begin) => {
      const marked: Body = (tx) => {
        const outer = this.transaction;
        if (tx.session === own) this.transaction ??= {};
        const end = () => {
          if (tx.session === own) this.transaction = outer;
          else this.endedSessions.add(tx.session);
        };
        if (!this.isSync) return (async () => body(tx))().finally(end);
        try {
          return body(tx);
        } finally {
          end();
        }
      };
      // SQLite's store is a file of its own, which no transaction can hold up.
      return this.dialect === 'sqlite'
        ? begin(marked, config)
        : this.beforeTransaction().then(() => begin(marked, config));
    });
  }

  private async beforeTransaction(): Promise<void> {
    for (const keyring of this.tables.keyrings()) await keyring.beforeTransaction(this.access());
  }
}

/** On the class, since each transaction makes a session of its own. Other databases pass straight through. */
function hookSessions(session: Session): void {
  const prototype: object = Object.getPrototypeOf(session);
  onceFor(prototype, 'drizzle-sessions', () => {
    wrapMethod<Session, [Query], Prepared>(prototype, 'prepareQuery', (own, args, prepare) => {
      const prepared = prepare(...args);
      keyedDatabases().get(own.dialect)?.onPrepared(own, args[0], prepared);
      return prepared;
    });
    if (!('batch' in prototype)) return;
    wrapMethod<Session, [object[]]>(prototype, 'batch', (own, [queries], send) => {
      const keyed = keyedDatabases().get(own.dialect);
      return keyed
        ? runBatch(queries as Parameters<typeof runBatch>[0], keyed.access(own), send)
        : send(queries);
    });
  });
}

/** Drizzle has no close of its own, so the lease is given back when its client is closed. */
function closeWith(client: object): void {
  onceFor(client, 'drizzle-close', () => {
    if ('end' in client)
      wrapMethod(client, 'end', (_, args, end) => Keyring.closeAll(client).then(() => end(...args)));
    else if ('close' in client)
      wrapMethod(client, 'close', (_, args, close) => {
        // These close at once, and their store is apart from them.
        Keyring.closeAll(client).catch(() => {});
        return close(...args);
      });
  });
}
