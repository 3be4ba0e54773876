// Opens a ticket's counter above the keys that its table holds.
import { KeyflakeError } from '../../../src/errors.js';
import { MAX_INT64 } from '../../../src/input/integer-id.js';
import { smaller } from '../../../src/larger.js';
import { currentEra } from '../../../src/recovery/era.js';
import { realRuntime } from '../../../src/runtime.js';
import { callStore, type StoreLink } from '../../../src/store/call-store.js';
import { counterSettings } from '../../../src/ticket/tickets.js';
import { locationOf } from '../../stores/place.js';
import type { Scope, TableAccess } from '../table-access.js';
import type { CountedField, Start } from './counted-field.js';
import { counterName } from './scope.js';
import { claimSpellingInStore } from './spelling.js';
import type { CheckedColumn } from './table-check.js';
import { TableTickets } from './table-tickets.js';

/** `seeded` is the largest key that this process has just stored itself. */
export async function openCounter(
  counted: CountedField,
  column: CheckedColumn,
  scope: Scope,
  access: TableAccess,
  seeded = 0n,
): Promise<TableTickets> {
  const { field, choice, backend, table } = counted;
  const link = await backend.link();
  const users = await counted.users(column, access);
  const { countsBySchema } = (await locationOf(link)) ?? {};
  const schema = countsBySchema ? column.place.schema : undefined;
  const name = counterName(field, scope, schema);

  async function readStart(): Promise<Start> {
    // Reading such a key scans the table, which only a new counter is worth.
    if (field.facts.isUnindexed && (await isInUse(link, name)))
      return { floor: counted.startAbove, isHidden: false, isAdopted: true };
    const read = (on: TableAccess) => counted.readStart(users, scope, on);
    const { reachedBy, visibleRows } = column.facts ?? {};
    return reachedBy?.isSerializable && visibleRows === 'all' ? table.readBeside(access, read) : read(access);
  }

  const [{ floor, isHidden, isAdopted }, freshEra] = await Promise.all([readStart(), currentEra(link)]);
  const hasStart = choice.startAbove !== undefined;
  if (isHidden && !hasStart && !(await isInUse(link, name))) throw hiddenKeys(field.label);
  if (floor === counted.startAbove) await claimSpellingInStore(link, field, column, scope, access, schema);
  // A block for each scope would be mostly lost, when the scope is next forgotten.
  const { strict = scope.length > 0, jump } = choice;
  const max = smaller(field.max ?? MAX_INT64, column.facts?.max ?? MAX_INT64);
  const settings = counterSettings(realRuntime, { ...link, name, strict, jump, startAbove: floor, max });
  const unexplainedKey = isAdopted || hasStart || floor <= seeded ? 0n : floor;
  return new TableTickets(counted, users, scope, { ...settings, unexplainedKey, freshEra });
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
