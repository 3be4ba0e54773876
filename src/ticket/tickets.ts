import { KeyflakeError } from '../errors.js';
import { type IntegerId, MAX_INT64, parseIntegerId } from '../input/integer-id.js';
import { checkName, checkTimeout } from '../input/options.js';
import { nodeRuntime, type Runtime } from '../runtime.js';
import { callStore } from '../store/call-store.js';
import { checkStore, type KeyStore } from '../store/key-store.js';
import { BlockTickets } from './blocks.js';
import type { TicketGenerator } from './generator.js';
import { sharedTrips } from './shared-trips.js';

export interface TicketOptions {
  store: KeyStore;
  /** The counter. It is made on first use. */
  name: string;
  /** Each ticket is above all that any process got before it was asked for, at a round trip each. */
  strict?: boolean;
  /** Every ticket is above this, for example the largest key of a table that leaves auto-increment. */
  startAbove?: IntegerId;
  /** Default 2^63 - 1. */
  max?: IntegerId;
  /** The limit on each call to the store. Default 10,000. */
  timeoutMs?: number;
}

/** Tickets from a named counter: reserved in blocks by default, one by one if strict. */
export function createTickets(options: TicketOptions): TicketGenerator {
  return createTicketsOn(nodeRuntime, options);
}

export function createTicketsOn(runtime: Runtime, options: TicketOptions): TicketGenerator {
  const store = checkStore(options?.store);
  const name = checkName('name', options.name);
  let floor = parseIntegerId(options.startAbove ?? 0n, MAX_INT64);
  const max = parseIntegerId(options.max ?? MAX_INT64, MAX_INT64);
  const timeoutMs = checkTimeout(options.timeoutMs);

  /** Reserves as many as are left of `wanted`, or at least half of those. */
  const reserve = async (wanted: number) => {
    for (let count = wanted; count >= 1; count = Math.floor(count / 2)) {
      const last = await callStore(
        store,
        timeoutMs,
        () => store.advanceCounter({ name, count, floor, max }),
        runtime,
      );
      if (last === undefined) continue;
      // Should the counter be dropped or restored, this generator at least does not go back with it.
      floor = last;
      return { first: last - BigInt(count - 1), count, step: 1n };
    }
    throw new KeyflakeError(
      'COUNTER_EXHAUSTED',
      `Counter "${name}" has reached its maximum, ${max}. Widen the column and raise max, or move to another kind of key.`,
    );
  };
  return options.strict ? sharedTrips(reserve) : new BlockTickets(reserve, runtime);
}
