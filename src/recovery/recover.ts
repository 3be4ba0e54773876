// Recovery by hand, for a loss that nothing could see.
import { KeyflakeError } from '../errors.js';
import { type IntegerId, MAX_INT64, parseIntegerId } from '../input/integer-id.js';
import { checkOptions } from '../input/known-options.js';
import { checkTimeout } from '../input/options.js';
import { realRuntime } from '../runtime.js';
import { callStore } from '../store/call-store.js';
import { checkStore, type KeyStore } from '../store/key-store.js';
import { Counter } from '../ticket/counter.js';
import { currentEra } from './era.js';

/** The options of `recoverStore`. */
export interface RecoveryOptions {
  /** How far to raise each counter. Default: estimated from its use. */
  jump?: IntegerId;
}

/** How far `recoverStore` has moved a counter. */
export interface CounterMove {
  /** Its name. */
  counter: string;
  /** Its value before. */
  from: bigint;
  /** Its value now. */
  to: bigint;
}

/**
 * Tells a store that it has lost writes, as `keyflake recover` does. New leases then avoid the worker ids that may be
 * in use, and every counter jumps.
 *
 * @example
 * await recoverStore(d1Store(env.DB)); // after Time Travel
 */
export async function recoverStore(store: KeyStore, options?: RecoveryOptions): Promise<CounterMove[]> {
  const given = checkOptions(options, 'recoverStore()', ['jump']);
  const jump = given.jump === undefined ? undefined : parseIntegerId(given.jump, MAX_INT64);
  const { recovery, name: storeName } = checkStore(store);
  if (!recovery)
    throw new KeyflakeError(
      'UNSUPPORTED',
      `${storeName} says that it never loses a write, so it has no recovery. If it can, give it the methods of StoreRecovery.`,
    );
  const link = { store, timeoutMs: checkTimeout() };
  const counters = await callStore(link, (call) => recovery.readCounters(undefined, call));
  await currentEra(link, { losses: (await currentEra(link)).losses, cause: 'command' });
  const moves: CounterMove[] = [];
  for (const [name, from] of counters) {
    // A running process may get to the note first, with its own estimate; the user's jump holds even so.
    const startAbove = from + (jump ?? 0n);
    const settings = { ...link, runtime: realRuntime, name, startAbove, max: MAX_INT64 };
    // The user's jump is already in startAbove, and takes the place of the estimate.
    const furtherJump = jump === undefined ? undefined : 0n;
    const { first } = await new Counter({ ...settings, jump: furtherJump }).reserve(1);
    moves.push({ counter: name, from, to: first });
  }
  return moves;
}
