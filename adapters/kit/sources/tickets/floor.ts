// What a ticket's counter must stay above: the largest key in any column that takes from that counter.
import { parseIntegerId } from '../../../../src/input/integer-id.js';
import { larger } from '../../../../src/larger.js';
import { readNumbering } from '../../../catalog/numbering.js';
import type { Scope, TableAccess } from '../../../catalog/table-access.js';
import { textOf } from '../../../stores/statements.js';
import type { KeyField } from '../../declare/field.js';
import type { ClientStore } from '../client-store.js';
import type { CheckedColumn, TableCheck } from '../table-check.js';
import { checkSameText } from './collation.js';
import { counterName } from './scope.js';

/** A column that takes from a counter. */
export interface CounterUser extends CheckedColumn {
  field: KeyField;
}

/** What a new counter must start above. */
export interface Start {
  floor: bigint;
  /** There may be larger keys, out of this account's sight. */
  isHidden: boolean;
  /** A column has a counter of its own, so its keys are no tickets. */
  isAdopted: boolean;
}

/** For each counter of a client, the columns that take from it, by name. */
const columnsByCounter = new WeakMap<ClientStore, Map<string, Map<string, TableCheck>>>();

function columnsBeside({ field, clientStore }: TableCheck): Map<string, TableCheck> {
  const counter = JSON.stringify([field.facts.schema, counterName(field), field.scope.length]);
  const counters = columnsByCounter.get(clientStore) ?? new Map<string, Map<string, TableCheck>>();
  const columns = counters.get(counter) ?? new Map<string, TableCheck>();
  columnsByCounter.set(clientStore, counters.set(counter, columns));
  return columns;
}

const nameOf = ({ field: { facts } }: TableCheck) => `${facts.table}.${facts.column}`;

/** Makes a ticket's column known to the others that name the same counter. */
export function joinCounter(table: TableCheck): void {
  columnsBeside(table).set(nameOf(table), table);
}

export const startAboveOf = ({ ticket }: KeyField) => parseIntegerId(ticket.startAbove ?? 0n);

/** A ticket's own column, which has been checked, and then the others of its counter. */
export async function counterUsers(
  table: TableCheck,
  own: CheckedColumn,
  access: TableAccess,
): Promise<CounterUser[]> {
  const users = [{ ...own, field: table.field }];
  for (const [name, other] of columnsBeside(table)) {
    if (name !== nameOf(table)) users.push({ ...(await other.reach(access)), field: other.field });
  }
  return users;
}

/** The largest key that this account can see, or the field's `startAbove` if that is larger. */
export async function readFloor(
  field: KeyField,
  users: CounterUser[],
  scope: Scope,
  access: TableAccess,
): Promise<bigint> {
  let floor = startAboveOf(field);
  for (const user of users.filter((each) => isReadable(each, scope))) {
    const stored = await access.readStored(user.address, scope);
    checkSameText(user.field, scope, stored.scopeValues);
    floor = larger(floor, BigInt(textOf(stored.largest ?? 0)));
  }
  return floor;
}

/** The floor, and the counters that the columns still have of their own. */
export async function readStart(
  field: KeyField,
  users: CounterUser[],
  scope: Scope,
  access: TableAccess,
): Promise<Start> {
  const start = { floor: await readFloor(field, users, scope, access), isHidden: false, isAdopted: false };
  for (const user of scope.length === 0 ? users : []) {
    const { address, facts } = user;
    const numbering = facts?.isAuto && access.sql ? await readNumbering(access.sql, address) : undefined;
    start.floor = larger(start.floor, numbering?.last ?? 0n);
    start.isAdopted ||= numbering !== undefined;
    const isUnseen = numbering ? numbering.last === undefined : !isReadable(user, scope);
    start.isHidden ||= isUnseen && !(facts?.isEmpty ?? (await isEmptyOnMysql(user, access)));
  }
  return start;
}

/** A policy may read a setting that only the write's own transaction has. A scope's rows are read there. */
export function isReadable({ facts }: CheckedColumn, scope: Scope): boolean {
  const { visibleRows = 'all' } = facts ?? {};
  return visibleRows === 'all' || (visibleRows === 'some' && scope.length > 0);
}

/** An account that may only insert has nothing but the statistics to go by. */
async function isEmptyOnMysql({ address }: CheckedColumn, { sql }: TableAccess): Promise<boolean> {
  const rows = await sql?.query(
    `SELECT 1 AS one FROM information_schema.TABLES
     WHERE TABLE_SCHEMA = COALESCE(NULLIF(?, ''), DATABASE()) AND TABLE_NAME = ? AND TABLE_ROWS = 0`,
    [address.schema ?? '', address.table],
  );
  return rows?.length === 1;
}
