// Compares what a database said of itself with what it says now.
import type { Membership, ServerRun } from '../store/key-store.js';

// Accounts differ in what they may read, and a table may not exist yet. So an identity has parts,
// and only those that both sides know are compared.

/** The names of the parts that differ. */
export function changedParts(recorded = '', seen = ''): string[] {
  const known = new URLSearchParams(recorded);
  return [...new URLSearchParams(seen)]
    .filter(([part, value]) => (known.get(part) ?? value) !== value)
    .map(([part]) => part);
}

/** `recorded`, with the parts that only `seen` has. */
export function mergeIdentities(recorded: string, seen: string): string {
  const known = new URLSearchParams(recorded);
  const added = seen.split('&').filter((pair) => !known.has(pair.split('=', 1)[0] as string));
  return [recorded, ...added].filter(Boolean).join('&');
}

/**
 * A majority of a cluster has all its writes. Fewer nodes can go on only if an operator forces them to,
 * and a view that nobody saw may have been such a one.
 */
export function mayHaveLostQuorum(recorded?: Membership, seen?: Membership): boolean {
  if (!recorded || !seen) return false;
  const steps = seen.view - recorded.view;
  const followsOn = seen.generation === recorded.generation && (steps === 0 || steps === 1);
  return !followsOn || 2 * seen.size <= recorded.size;
}

/** The snapshot of a running server's disk starts by crash recovery. Where that cannot be seen, any start may be one. */
export function causeOfNewRun(recorded?: ServerRun, seen?: ServerRun): 'crash' | 'restart' | undefined {
  if (!recorded || !seen || seen.started <= recorded.started) return undefined;
  if (seen.lastCrash === undefined || recorded.lastCrash === undefined) return 'restart';
  return seen.lastCrash === recorded.lastCrash ? undefined : 'crash';
}

/** The members of a replica set have a run each, and a move to an older one is no start. */
export function latestRun(recorded?: ServerRun, seen?: ServerRun): ServerRun | undefined {
  return seen && seen.started >= (recorded?.started ?? '') ? seen : recorded;
}
