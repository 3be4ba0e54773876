import { KeyflakeError } from '../../src/errors.js';
import { parseIntegerId } from '../../src/input/integer-id.js';
import { larger } from '../../src/recovery/counter-note.js';
import { callStore, type StoreLink } from '../../src/store/call-store.js';
import type { TicketGenerator } from '../../src/ticket/generator.js';
import { createTickets } from '../../src/ticket/tickets.js';
import { warn } from '../../src/warn.js';
import type { KeyField } from './key-field.js';
import type { TicketChoice } from './key-spec.js';
import { checkSpelling, counterName, type Scope } from './scope.js';
import type { StoredKeys, TableAccess } from './table-access.js';

/** What a column's tickets must all be above. */
export function ticketFloor(choice: TicketChoice, stored: StoredKeys): bigint {
  return larger(BigInt(String(stored.largest ?? 0)), parseIntegerId(choice.startAbove ?? 0n));
}

/** The generator of a ticket column. It starts above the keys that the table holds. */
export async function columnTickets(
  link: StoreLink,
  field: KeyField,
  choice: TicketChoice,
  access: TableAccess,
  scope: Scope,
): Promise<TicketGenerator> {
  const name = counterName(field, choice, scope);
  const stored =
    field.facts.isUnindexed && (await isInUse(link, name)) ? {} : await access.readStored(field, scope);
  checkSpelling(field, scope, stored);
  if (stored.hidden && choice.startAbove === undefined) await checkCounterExists(link, name, field);
  // A block for each scope would be mostly lost, when the scope is next forgotten.
  const { strict = scope.length > 0, jump } = choice;
  return createTickets({
    ...link,
    name,
    strict,
    jump,
    startAbove: ticketFloor(choice, stored),
    max: field.max,
  });
}

/** A counter in use is already above the rows that cannot be seen; a new one would not be. */
async function checkCounterExists(link: StoreLink, name: string, field: KeyField): Promise<void> {
  const problem = `Row-level security may hide the largest key of ${field.label}, so its counter cannot start above it. Read that key as the table's owner, and set the ticket's startAbove to it.`;
  if (!link.store.recovery) warn(problem);
  else if (!(await isInUse(link, name))) throw new KeyflakeError('NOT_SET_UP', problem);
}

async function isInUse(link: StoreLink, name: string): Promise<boolean> {
  return Boolean(
    (await callStore(link, async (call) => link.store.recovery?.readCounters(name, call)))?.get(name),
  );
}
