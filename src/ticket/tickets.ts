// `createTickets`: numbers from a counter in a store.
import { type IntegerId, MAX_INT64, parseIntegerId } from '../input/integer-id.js';
import { checkOptions } from '../input/known-options.js';
import { checkName, checkTimeout } from '../input/options.js';
import { type Runtime, realRuntime } from '../runtime.js';
import { checkStore, type KeyStore } from '../store/key-store.js';
import { BlockTickets } from './blocks.js';
import { Counter, type CounterSettings } from './counter.js';
import type { TicketGenerator } from './generator.js';
import { sharedTrips } from './shared-trips.js';

/** The options of `createTickets`. */
export interface TicketOptions {
  /** Where the counter is kept. */
  store: KeyStore;
  /** The counter. It is made on first use. */
  name: string;
  /** Each ticket is above all that any process got before it was asked for, at a round trip each. */
  strict?: boolean;
  /** Every ticket is above this, for example the largest key of a table that leaves auto-increment. */
  startAbove?: IntegerId;
  /** Default 2^63 - 1. */
  max?: IntegerId;
  /** How far the counter moves after the store has lost writes. Default: estimated from its use. */
  jump?: IntegerId;
  /** The limit on each call to the store. Default 10,000. */
  timeoutMs?: number;
}

/**
 * Tickets from a named counter: reserved in blocks by default, one by one if strict.
 *
 * @example
 * const numbers = createTickets({ store, name: 'orders.number', startAbove: 52_000 });
 * await numbers.next(); // 52001n
 */
export function createTickets(options: TicketOptions): TicketGenerator {
  return createTicketsOn(realRuntime, options);
}

export function createTicketsOn(runtime: Runtime, options: TicketOptions): TicketGenerator {
  checkOptions(options, 'createTickets()', [
    'name',
    'store',
    'strict',
    'startAbove',
    'max',
    'jump',
    'timeoutMs',
  ]);
  const counter = new Counter(counterSettings(runtime, options));
  const reserve = (wanted: number) => counter.reserve(wanted);
  return options.strict ? sharedTrips(reserve) : new BlockTickets(reserve, runtime);
}

export function counterSettings(runtime: Runtime, options: TicketOptions): CounterSettings {
  const integer = (given: IntegerId | undefined) =>
    given === undefined ? undefined : parseIntegerId(given, MAX_INT64);
  return {
    runtime,
    store: checkStore(options?.store),
    name: checkName('name', options.name),
    startAbove: integer(options.startAbove),
    max: integer(options.max) ?? MAX_INT64,
    jump: integer(options.jump),
    isStrict: options.strict,
    timeoutMs: checkTimeout(options.timeoutMs),
  };
}
