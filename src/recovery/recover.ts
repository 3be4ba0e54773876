import { MAX_INT64 } from '../input/integer-id.js';
import { realRuntime } from '../runtime.js';
import { callStore, type StoreLink } from '../store/call-store.js';
import type { StoreRecovery } from '../store/key-store.js';
import { Counter } from '../ticket/counter.js';
import { currentEra } from './era.js';

export interface CounterMove {
  counter: string;
  from: bigint;
  to: bigint;
}

/** Starts a new era by hand and raises every counter at once, for a loss that nothing could see. */
export async function recoverStore(link: StoreLink, jump?: bigint): Promise<CounterMove[]> {
  const recovery = link.store.recovery as StoreRecovery;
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
