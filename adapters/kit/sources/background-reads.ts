// Some reads of the user's tables outlive the write that began them. A client waits for those before it closes,
// since PGlite spins for ever on a query that is queued at that moment.
import { realRuntime } from '../../../src/runtime.js';

/** A read may be stuck behind a transaction that never ends. */
const CLOSING_PATIENCE_MS = 1000;

const readsByClient = new WeakMap<object, Set<Promise<unknown>>>();

export function inBackground<T>(client: object, read: Promise<T>): Promise<T> {
  const reads = readsByClient.get(client) ?? new Set();
  readsByClient.set(client, reads.add(read));
  return read.finally(() => reads.delete(read));
}

export async function endOfBackgroundReads(client: object): Promise<void> {
  const reads = readsByClient.get(client);
  if (reads?.size) await Promise.race([Promise.allSettled(reads), realRuntime.sleep(CLOSING_PATIENCE_MS)]);
}
