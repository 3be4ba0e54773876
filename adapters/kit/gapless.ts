import { KeyflakeError, reasonOf } from '../../src/errors.js';
import { MAX_INT64 } from '../../src/input/integer-id.js';
import { larger } from '../../src/recovery/counter-note.js';
import { exhausted } from '../../src/ticket/counter.js';
import { DIALECTS } from '../stores/dialects/index.js';
import { tableDefinitions } from '../stores/schema.js';
import { ticketFloor } from './column-tickets.js';
import { GaplessTransaction } from './gapless-transaction.js';
import type { KeyField } from './key-field.js';
import type { TicketChoice } from './key-spec.js';
import { checkSpelling, type Scope } from './scope.js';
import type { SqlSession, TableAccess } from './table-access.js';

export interface GaplessRun {
  first: bigint;
  /** For a write that failed in a transaction that may yet commit. */
  giveBack(): Promise<void>;
}

const MISSING_TABLE = /no such table|keyflake_gapless.* (does not|doesn't) exist/;

/** Beside the user's table and not in the store, since it must commit and roll back with their rows. */
const tableOf = ({ dialect }: SqlSession, { facts }: KeyField) =>
  tableDefinitions(DIALECTS[dialect], facts.schema).gapless;

/** Runs outside any transaction, which on MySQL it would commit. A failure is left for a write to report. */
export async function makeGaplessTable(session: SqlSession, field: KeyField): Promise<void> {
  await session.query(tableOf(session, field).ddl, []).catch(() => {});
}

/** Takes `count` numbers in the caller's transaction, which holds the counter's lock until it ends. */
export async function takeGapless(
  field: KeyField,
  choice: TicketChoice,
  { name, scope, count }: { name: string; scope: Scope; count: number },
  access: TableAccess,
): Promise<GaplessRun> {
  const transaction = new GaplessTransaction(access, field);
  const { session } = transaction;
  const dialect = DIALECTS[session.dialect];
  const { quoted: table, ddl } = tableOf(session, field);
  const query = transaction.query.bind(transaction);
  const integer = `CAST(? AS ${dialect.integerCast})`;
  const move = (from: bigint, to: bigint) =>
    query(
      `UPDATE ${table} SET last_ticket = ${integer} WHERE name = ? AND last_ticket = ${integer}`,
      to,
      name,
      from,
    );

  // A write comes first: SQLite does not wait for a lock in a transaction that has already read.
  async function lock(): Promise<bigint> {
    const insert = () =>
      query(`INSERT INTO ${table} (name, last_ticket) VALUES (?, 0) ${dialect.lockDuplicate}`, name);
    await insert().catch(async (cause) => {
      if (!MISSING_TABLE.test(reasonOf(cause))) throw cause;
      if (dialect.name !== 'sqlite') throw missing(table, cause);
      // With IF NOT EXISTS, losing the race to make it would count as a read.
      await query(ddl.replace('IF NOT EXISTS ', '')).catch(noop);
      return insert();
    });
    const read = `SELECT CAST(last_ticket AS ${dialect.textCast}) AS last FROM ${table} WHERE name = ?`;
    return BigInt(String((await query(`${read} ${dialect.onPrimary}`, name))[0]?.last));
  }

  // Read each time, since rows may also come from an import or from the release before.
  async function readFloor(): Promise<bigint> {
    const stored = await access.readStored(field, scope);
    checkSpelling(field, scope, stored);
    return ticketFloor(choice, stored);
  }

  const counted = await lock();
  const before = larger(counted, await readFloor());
  const last = before + BigInt(count);
  const max = field.max ?? MAX_INT64;
  if (last > max) throw exhausted(name, max);
  await transaction.confirmOpen();
  await move(counted, last);

  async function giveBack(): Promise<void> {
    await transaction.confirmOpen();
    await lock();
    // A write of several statements may have stored some of its rows.
    await move(last, larger(before, await readFloor()));
  }
  // A transaction that refuses this has ended or will not commit, and that gives the numbers back too.
  return { first: before + 1n, giveBack: () => giveBack().catch(noop) };
}

const noop = () => {};

function missing(table: string, cause: unknown): KeyflakeError {
  return new KeyflakeError(
    'NOT_SET_UP',
    `Gapless tickets need the table ${table}, and it could not be made. Run the output of "keyflake schema --gapless" there, and grant SELECT, INSERT and UPDATE on it.`,
    { cause },
  );
}
