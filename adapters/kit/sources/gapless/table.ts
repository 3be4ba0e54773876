// The table of gapless counters: making it, and locking and moving a counter in it.
import { KeyflakeError, reasonOf } from '../../../../src/errors.js';
import { callStore } from '../../../../src/store/call-store.js';
import { firstRow, type SqlSession } from '../../../sql/session.js';
import { DIALECTS } from '../../../stores/dialects/index.js';
import { factsOf } from '../../../stores/facts.js';
import {
  publishesNewTables,
  shutOutApiRoles,
  wouldStallSubscribers,
} from '../../../stores/postgres-schema.js';
import { tableDefinitions } from '../../../stores/schema.js';
import type { ClientStore } from '../client-store.js';
import type { GaplessTransaction } from './transaction.js';

const MISSING_TABLE = /no such table|keyflake_gapless.* (does not|doesn't) exist/;
const DENIED = /permission denied|command denied/;

/** Beside the user's table and not in the store, since it must commit and roll back with their rows. */
const definitionOf = ({ dialect }: SqlSession, schema: string | undefined) =>
  tableDefinitions(DIALECTS[dialect], schema).gapless;

/** Runs outside any transaction. A failure is left for a write to report, and is tried again. */
export async function makeGaplessTable(
  session: SqlSession,
  { gaplessSchemas }: ClientStore,
  schema: string | undefined,
): Promise<void> {
  if (gaplessSchemas.has(schema)) return;
  const { quoted, ddl } = definitionOf(session, schema);
  const making = session.dialect === 'postgres' ? makeOnPostgres(session, schema) : session.query(ddl, []);
  await making
    // An account that may not make tables is refused even if this one is there.
    .catch(() => session.query(`SELECT name FROM ${quoted} WHERE 1 = 0`, []))
    .then(
      () => gaplessSchemas.add(schema),
      () => {},
    );
}

async function makeOnPostgres(session: SqlSession, schema: string | undefined): Promise<void> {
  const table = definitionOf(session, schema);
  if (await isMissingOnPostgres(session, table.quoted)) {
    const published = await session.query(`SELECT 1 AS one WHERE ${publishesNewTables(schema)}`, []);
    if (published.length > 0) throw wouldStallSubscribers([table.ddl]);
    await session.query(table.ddl, []);
  }
  await session.query(shutOutApiRoles([table]), []);
}

async function isMissingOnPostgres(session: SqlSession, table: string): Promise<boolean> {
  return (await session.query('SELECT 1 AS one WHERE to_regclass($1) IS NULL', [table])).length > 0;
}

/** The counters of gapless numbers, as one transaction reaches them. */
export function gaplessTable(
  transaction: GaplessTransaction,
  clientStore: ClientStore,
  schema: string | undefined,
) {
  const { session, query } = transaction;
  const dialect = DIALECTS[session.dialect];
  const { quoted: table, ddl } = definitionOf(session, schema);
  const integer = `CAST(? AS ${dialect.integerCast})`;

  const makers = {
    // With IF NOT EXISTS, losing the race to make it would count as a read.
    sqlite: () => query(ddl.replace('IF NOT EXISTS ', '')).catch(() => {}),
    async postgres() {
      await transaction.lockName(table);
      await makeOnPostgres(session, schema);
    },
    // On the user's connection it would commit their transaction.
    async mysql() {
      const link = await clientStore.link(await clientStore.defaultStore.get());
      await callStore(link, async (call) => factsOf(link.store).makeTable?.(ddl, call));
    },
  };

  async function makeTable(): Promise<void> {
    await makers[session.dialect]().catch((cause) => Promise.reject(missing(table, cause)));
  }

  /** PostgreSQL is asked first, since a statement on a missing table would abort the transaction. */
  async function isKnownMissing(): Promise<boolean> {
    if (session.dialect !== 'postgres' || clientStore.gaplessSchemas.has(schema)) return false;
    return (await query('SELECT 1 AS one WHERE to_regclass(?) IS NULL', table)).length > 0;
  }

  return {
    /** Locks a counter until the transaction ends, and gives its value. A new one has the value `first`. */
    async lock(name: string, first = 0n): Promise<bigint> {
      // A write comes first: SQLite does not wait for a lock in a transaction that has already read.
      const insert = () =>
        query(
          `INSERT INTO ${table} (name, last_ticket) VALUES (?, ${integer}) ${dialect.lockDuplicate}`,
          name,
          first,
        );
      if (await isKnownMissing()) await makeTable();
      await insert().catch(async (cause) => {
        if (DENIED.test(reasonOf(cause))) throw denied(table, cause);
        if (!MISSING_TABLE.test(reasonOf(cause))) throw cause;
        clientStore.gaplessSchemas.delete(schema);
        await makeTable();
        await insert().catch((again) =>
          Promise.reject(MISSING_TABLE.test(reasonOf(again)) ? missing(table, again) : again),
        );
      });
      const read = `SELECT CAST(last_ticket AS ${dialect.textCast}) AS last FROM ${table} WHERE name = ?`;
      return BigInt(String(firstRow(await query(`${read} ${dialect.onPrimary}`, name), 1)[0]));
    },

    async move(name: string, from: bigint, to: bigint): Promise<void> {
      await query(
        `UPDATE ${table} SET last_ticket = ${integer} WHERE name = ? AND last_ticket = ${integer}`,
        to,
        name,
        from,
      );
    },
  };
}

function denied(table: string, cause: unknown): KeyflakeError {
  return new KeyflakeError(
    'STORE_DENIED',
    `Gapless tickets need the table ${table}: ${reasonOf(cause)}. Have an administrator run: GRANT SELECT, INSERT, UPDATE ON ${table} TO <account>.`,
    { cause },
  );
}

function missing(table: string, cause: unknown): KeyflakeError {
  if (cause instanceof KeyflakeError && cause.code === 'NOT_SET_UP') return cause;
  return new KeyflakeError(
    'NOT_SET_UP',
    `Gapless tickets need the table ${table}, and it could not be made. Run the output of "keyflake schema --gapless" there, and grant SELECT, INSERT and UPDATE on it.`,
    { cause },
  );
}
