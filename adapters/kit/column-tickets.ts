import { KeyflakeError } from '../../src/errors.js';
import { parseIntegerId } from '../../src/input/integer-id.js';
import { checkName, checkTimeout } from '../../src/input/options.js';
import { larger } from '../../src/recovery/counter-note.js';
import { callStore, type StoreLink } from '../../src/store/call-store.js';
import type { TicketGenerator } from '../../src/ticket/generator.js';
import { createTickets } from '../../src/ticket/tickets.js';
import { warn } from '../../src/warn.js';
import type { KeyStore } from '../stores/index.js';
import type { TicketChoice } from './key-spec.js';
import type { KeyTarget } from './keyring.js';
import type { StoredKeys } from './largest-key.js';

/** The generator of a ticket column. It starts above the keys that the table holds. */
export async function columnTickets(
  store: KeyStore,
  target: KeyTarget,
  { counter, strict, startAbove, jump }: TicketChoice,
  stored: StoredKeys,
  timeoutMs: number | undefined,
): Promise<TicketGenerator> {
  const name = checkName('counter', counter ?? target.name);
  if (stored.hidden && startAbove === undefined)
    await checkCounterExists({ store, timeoutMs: checkTimeout(timeoutMs) }, name, target);
  const floor = larger(BigInt(String(stored.largest ?? 0)), parseIntegerId(startAbove ?? 0n));
  return createTickets({ store, name, strict, jump, startAbove: floor, max: target.max, timeoutMs });
}

/** A counter in use is already above the rows that cannot be seen; a new one would not be. */
async function checkCounterExists(link: StoreLink, name: string, target: KeyTarget): Promise<void> {
  const { recovery } = link.store;
  const problem = `Row-level security may hide the largest key of ${target.name}, so its counter cannot start above it. Read that key as the table's owner, and set the ticket's startAbove to it.`;
  if (!recovery) return warn(problem);
  const counters = await callStore(link, (call) => recovery.readCounters(name, call));
  if (!counters.get(name)) throw new KeyflakeError('NOT_SET_UP', problem);
}
