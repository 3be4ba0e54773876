// Opens a ticket's counter above the keys that its table holds.

import { KeyflakeError } from '../../../../src/errors.js';
import { MAX_INT64 } from '../../../../src/input/integer-id.js';
import { smaller } from '../../../../src/larger.js';
import { currentEra } from '../../../../src/recovery/era.js';
import { realRuntime } from '../../../../src/runtime.js';
import { callStore, type StoreLink } from '../../../../src/store/call-store.js';
import { counterSettings } from '../../../../src/ticket/tickets.js';
import type { Scope, TableAccess } from '../../../catalog/table-access.js';
import { locationOf } from '../../../stores/facts.js';
import type { CheckedColumn, TableCheck } from '../table-check.js';
import { claimScopeInStore } from './collation.js';
import { counterUsers, readStart, type Start, startAboveOf } from './floor.js';
import { counterName } from './scope.js';
import { TableTickets } from './table-tickets.js';

/** `seeded` is the largest key that this process has just stored itself. */
export async function openCounter(
  table: TableCheck,
  column: CheckedColumn,
  scope: Scope,
  access: TableAccess,
  seeded = 0n,
): Promise<TableTickets> {
  const { field, clientStore } = table;
  const { ticket } = field;
  const link = await clientStore.link();
  const users = await counterUsers(table, column, access);
  const { countsBySchema } = (await locationOf(link)) ?? {};
  const schema = countsBySchema ? column.address.schema : undefined;
  const name = counterName(field, scope, schema);

  async function findStart(): Promise<Start> {
    // Reading such a key scans the table, which only a new counter is worth.
    if (field.facts.isUnindexed && (await isInUse(link, name)))
      return { floor: startAboveOf(field), isHidden: false, isAdopted: true };
    const read = (on: TableAccess) => readStart(field, users, scope, on);
    const { reachedBy, visibleRows } = column.facts ?? {};
    return reachedBy?.isSerializable && visibleRows === 'all' ? table.readBeside(access, read) : read(access);
  }

  const [{ floor, isHidden, isAdopted }, freshEra] = await Promise.all([findStart(), currentEra(link)]);
  const hasStart = ticket.startAbove !== undefined;
  if (isHidden && !hasStart && !(await isInUse(link, name))) throw hiddenKeys(field.label);
  if (floor === startAboveOf(field)) await claimScopeInStore(link, field, column, scope, access, schema);
  // A block for each scope would be mostly lost, when the scope is next forgotten.
  const { strict = scope.length > 0, jump } = ticket;
  const max = smaller(field.max ?? MAX_INT64, column.facts?.max ?? MAX_INT64);
  const settings = counterSettings(realRuntime, { ...link, name, strict, jump, startAbove: floor, max });
  const unexplainedKey = isAdopted || hasStart || floor <= seeded ? 0n : floor;
  return new TableTickets(table, users, scope, { ...settings, unexplainedKey, freshEra });
}

/** A counter in use is already above the rows that cannot be seen; a new one would not be. */
async function isInUse(link: StoreLink, name: string): Promise<boolean> {
  const counters = await callStore(link, async (call) => link.store.recovery?.readCounters(name, call));
  return Boolean(counters?.get(name));
}

function hiddenKeys(label: string): KeyflakeError {
  return new KeyflakeError(
    'NOT_SET_UP',
    `Row-level security or a missing privilege hides the largest key of ${label}, so its counter cannot start above it. Read that key as the table's owner, and set the ticket's startAbove to it.`,
  );
}
