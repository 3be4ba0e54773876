// Joins one Drizzle database to the kit, and patches that database's own builder and session.
import { type Column, getTableColumns, is, type Query, Table, View } from 'drizzle-orm';
import {
  createKeys,
  defaultStore,
  invalidOption,
  type KeyOptions,
  type Keys,
  releaseWide,
  type SqlSession,
  sqlAccess,
} from '../kit/index.js';
import type { KeySlot } from '../sql/slots.js';
import type { SqlDialect } from '../stores/index.js';
import { keyTypesOf } from './declare/definitions.js';
import { bindPublicColumns } from './declare/public-columns.js';
import { describeTable, describeView } from './declare/tables.js';
import type { Builder, Database, InsertConfig, Session, Values } from './patches/internals.js';
import { originalOf } from './patches/internals.js';
import type { Release } from './patches/release.js';
import { checkParts, PATCHES } from './patches/table.js';
import { version0 } from './patches/version-0.js';
import { version1 } from './patches/version-1.js';
import { bindKeys, isPlainInsert } from './read/bind.js';
import { readKeysExactly } from './read/exact-reads.js';
import { letterCaseLookUp } from './read/letter-case.js';
import { notePublicStatements } from './read/public-statements.js';
import type { Execution } from './write/execution.js';
import { noteGivenTickets, withSlots } from './write/insert.js';

export const exactBuilders = releaseWide('drizzle-exact', () => new WeakSet<Builder>());

/** The keys of one `drizzle(…)`. */
export class KeyedDatabase {
  readonly keys: Keys<Table, Session>;
  /** Those that are not in the schema become known as they are used. */
  readonly tables: Set<Table>;
  readonly release: Release;
  private readonly isSync: boolean;
  /** Set while a transaction runs on the database's own session, as on a driver with one connection. */
  private ownTransaction?: object;
  /** The insert that was just built, if nothing in it needs binding. */
  private plainInsert?: unknown;
  /** The tickets that each insert's rows bring, from when it is built until it is rendered. */
  private readonly givenTickets = new WeakMap<object, KeySlot[]>();
  private readonly bindsBigInts: boolean;
  private readonly isInTransaction = () => this.ownTransaction !== undefined;
  private readonly endedSessions = new WeakSet<Session>();
  private readonly hasPublicIds: boolean;
  private isOpen = true;
  /** A closure, so that logging the database shows no secret. */
  private readonly bindPublic: (table: Table) => void;

  constructor(
    private readonly db: Database,
    readonly dialect: SqlDialect,
    options: KeyOptions,
  ) {
    const release = db._?.relations ? version1(db._.relations, dialect) : version0(db, dialect);
    checkParts(db, release);
    this.release = release;
    this.hasPublicIds = options.publicIds !== undefined;
    this.tables = new Set(release.tables);
    this.isSync = db.resultKind === 'sync';
    this.bindsBigInts = 'defaultSafeIntegers' in (db.$client ?? {});
    this.keys = createKeys<Table, Session>(
      {
        client: db.$client ?? db,
        isClient: (other) => (other as Partial<Database>).dialect === db.dialect,
        entities: () => [...this.tables, ...release.views],
        describe: (table) =>
          is(table, View) ? describeView(table) : describeTable(table, dialect, release, this.tables),
        // Set-up looks for the targets of `references` before there are keys to ask.
        find: (table) =>
          this.tables.has(table as Table) || this.keys ? this.use(table) : notInSchema(table),
        isPartial: release.tables.length === 0,
        toStored: (table, property, value) => getTableColumns(table)[property]?.mapToDriverValue(value),
        store: () => defaultStore(db.$client),
        access: (session = db.session) => sqlAccess(this.lend(session)),
        staysLeased: this.isSync,
        stocksTickets: this.isSync,
      },
      options,
    );
    this.bindPublic = (table) =>
      bindPublicColumns(table, this.keys.entity(table), options.publicIds, () => this.isOpen);
    for (const table of [...this.tables, ...release.views]) this.bindPublic(table);
    PATCHES.wrap<Builder, [InsertConfig]>(db.dialect, 'Dialect.buildInsertQuery', (_, [insert], build) =>
      this.buildInsert(insert, build),
    );
    this.makeExact(db);
    this.watchTransactions();
  }

  readonly close = (): Promise<void> => {
    this.isOpen = false;
    return this.keys.close();
  };

  /** Has a SQL builder, this database's or a replica's, bind and read keys exactly. */
  makeExact(db: Pick<Database, 'dialect' | '$client'>): void {
    const { dialect } = this;
    if (exactBuilders.has(db.dialect)) return;
    exactBuilders.add(db.dialect);
    readKeysExactly(db, this.release);
    const lookUp = letterCaseLookUp((table) => this.keys.entity(table), dialect);
    // A table that is not in the schema may first be met here, and perhaps under an alias.
    const onTable = (table: Table) => {
      if (this.tables.has(table) || !keyTypesOf(table).hasPublic) return;
      this.use(originalOf(Object.values<Column>(getTableColumns(table))[0] as Column));
    };
    const binder = { dialect, lookUp, onTable };
    PATCHES.wrap<Builder, unknown[]>(db.dialect, 'Dialect.sqlToQuery', (_, args, render) => {
      if (args[0] !== this.plainInsert) bindKeys(args[0], binder);
      this.plainInsert = undefined;
      const query = render(...args);
      const given = this.givenTickets.get(args[0] as object);
      if (given) noteGivenTickets(query as Query, given);
      return query;
    });
    if (this.hasPublicIds) notePublicStatements(db.dialect, this.release);
  }

  executionOn(session: Session): Execution {
    return {
      keys: this.keys,
      session,
      flavour: this.release,
      isSync: this.isSync,
      isInTransaction: this.isInTransaction,
    };
  }

  private buildInsert(insert: InsertConfig, build: (insert: InsertConfig) => unknown): unknown {
    const { dialect, bindsBigInts, release } = this;
    const entity = this.keys.entity(this.use(insert.table));
    const given: KeySlot[] = [];
    const built = build(
      withSlots(insert, entity, { dialect, bindsBigInts, isVersion1: release.isOne }, given),
    );
    // On MySQL, the statement comes with the ids that Drizzle has made.
    const statement = (dialect === 'mysql' ? (built as { sql: unknown }).sql : built) as object;
    if (isPlainInsert(insert)) this.plainInsert = statement;
    if (given.length > 0) this.givenTickets.set(statement, given);
    return built;
  }

  private use(table: unknown): Table {
    if (this.tables.has(table as Table) || this.release.views.includes(table as Table)) return table as Table;
    if (!is(table, Table)) throw invalidOption('The table', table, 'a Drizzle table');
    // Described first, so that a table with a mistake does not become known.
    this.bindPublic(table);
    this.tables.add(table);
    try {
      this.keys.checkPublicIds();
    } catch (error) {
      this.tables.delete(table);
      throw error;
    }
    return table;
  }

  private lend(session: Session): SqlSession {
    const transactionOf = () => {
      if (session === this.db.session) return this.ownTransaction;
      return this.endedSessions.has(session) ? undefined : session;
    };
    return {
      dialect: this.dialect,
      query: async (sql, params) => {
        try {
          return (await this.release.readRows(session, { sql, params })) as Values[];
        } catch (error) {
          // Drizzle's own error says only that the query failed.
          throw (error as Error).cause ?? error;
        }
      },
      queryNow: this.isSync
        ? (sql) => this.release.readRowsNow(session, { sql, params: [] }) as Values[]
        : undefined,
      get transaction() {
        return transactionOf();
      },
    };
  }

  private watchTransactions(): void {
    type Body = (tx: { session: Session }) => unknown;
    PATCHES.wrap<Session, [Body, unknown?]>(
      this.db.session,
      'Session.transaction',
      (own, [body, config], begin) => {
        const watched: Body = (tx) => {
          const outer = this.ownTransaction;
          if (tx.session === own) this.ownTransaction ??= {};
          const end = () => {
            if (tx.session === own) this.ownTransaction = outer;
            else this.endedSessions.add(tx.session);
          };
          if (!this.isSync) return (async () => body(tx))().finally(end);
          try {
            return body(tx);
          } finally {
            end();
          }
        };
        return this.isSync
          ? begin(watched, config)
          : this.keys.beforeTransaction().then(() => begin(watched, config));
      },
    );
  }
}

function notInSchema(table: unknown): never {
  throw invalidOption(
    'A table in publicIds.references',
    table,
    'one in the schema that drizzle(…) was given',
  );
}
