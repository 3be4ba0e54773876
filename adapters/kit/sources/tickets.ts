import { KeyflakeError } from '../../../src/errors.js';
import { callStore, type StoreLink } from '../../../src/store/call-store.js';
import { createTickets } from '../../../src/ticket/tickets.js';
import { warn } from '../../../src/warn.js';
import { factsOf, fingerprint } from '../../stores/place.js';
import type { Scope, TableAccess } from '../table-access.js';
import type { Tickets } from './backend.js';
import type { CountedField } from './counted-field.js';
import { counterName } from './scope.js';
import type { KeySource } from './source.js';
import { claimSpellingInStore } from './spelling.js';

const MAX_SCOPES_KEPT = 1000;

/** Tickets from a counter in the store. */
export function ticketSource(counted: CountedField, stocksTickets = false): KeySource {
  const { field, choice, backend } = counted;
  const { schema, table, column } = field.facts;
  const id = fingerprint(schema, table, column, field.max, choice);

  // Early callers each read the largest key on their own connection. Were they to share one read,
  // a transaction could end up waiting for a caller that is waiting for its connection.
  async function ticketsOf(scope: Scope, access: TableAccess): Promise<Tickets> {
    const isScoped = scope.length > 0;
    const [kept, key] = isScoped
      ? [backend.scopedTickets, id + counterName(field, scope)]
      : [backend.tickets, id];
    const opened = kept.get(key) ?? (await openCounter(counted, scope, access));
    const tickets = kept.get(key) ?? opened;
    kept.delete(key);
    kept.set(key, tickets);
    if (isScoped && kept.size > MAX_SCOPES_KEPT) kept.delete(kept.keys().next().value as string);
    return tickets;
  }

  return {
    take: async ({ count, scope, access }) => (await ticketsOf(scope, access)).nextBatch(count),
    tryTake: (count) => backend.tickets.get(id)?.batchInHand?.(count),
    async prepare(access, isForTransaction) {
      const store = await backend.readyStore.get();
      // Only behind a pooler can a transaction crowd the store out. Without one, a block reserved now may be wasted.
      if (field.needsRow || (isForTransaction && !factsOf(store).isPooled?.())) return;
      const tickets = await ticketsOf([], access);
      if (isForTransaction || stocksTickets) await tickets.stock?.();
    },
  };
}

/** The generator starts above the keys that the table holds. */
async function openCounter(counted: CountedField, scope: Scope, access: TableAccess): Promise<Tickets> {
  const { field, choice, backend } = counted;
  const link = await backend.link();
  const name = counterName(field, scope);
  const skipsScan = field.facts.isUnindexed && (await isInUse(link, name));
  const { floor, isHidden } = skipsScan
    ? { floor: counted.startAbove, isHidden: false }
    : await counted.readFloor(scope, access);
  if (isHidden && choice.startAbove === undefined) await checkCounterExists(link, name, field.label);
  if (floor === counted.startAbove) await claimSpellingInStore(link, field, scope, access);
  // A block for each scope would be mostly lost, when the scope is next forgotten.
  const { strict = scope.length > 0, jump } = choice;
  return createTickets({ ...link, name, strict, jump, startAbove: floor, max: field.max });
}

/** A counter in use is already above the rows that cannot be seen; a new one would not be. */
async function checkCounterExists(link: StoreLink, name: string, label: string): Promise<void> {
  const problem = `Row-level security may hide the largest key of ${label}, so its counter cannot start above it. Read that key as the table's owner, and set the ticket's startAbove to it.`;
  if (!link.store.recovery) warn(problem);
  else if (!(await isInUse(link, name))) throw new KeyflakeError('NOT_SET_UP', problem);
}

async function isInUse(link: StoreLink, name: string): Promise<boolean> {
  const counters = await callStore(link, async (call) => link.store.recovery?.readCounters(name, call));
  return Boolean(counters?.get(name));
}
