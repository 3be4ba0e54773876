import { KeyflakeError } from '../errors.js';
import type { LeaseRow } from '../store/key-store.js';
import type { LeaseSettings } from './settings.js';

/**
 * Up to `limit` worker ids that look free, lowest first so that the table stays small.
 * A wrong guess costs its holder a new claim, never a repeated id.
 */
export function freeWorkerIds(
  { workerIds: { min, max }, namespace, leaseMs }: LeaseSettings,
  rows: Map<number, LeaseRow>,
  now: number,
  limit: number,
): number[] {
  const free: number[] = [];
  for (let workerId = min; workerId <= max && free.length < limit; workerId++) {
    if ((rows.get(workerId)?.reservedUntil ?? 0) <= now) free.push(workerId);
  }
  if (free.length > 0) return free;

  // A slot given back after a burst ends slightly in the future; its next owner starts from there.
  const held = [...rows.values()].filter((row) => row.workerId >= min && row.workerId <= max);
  const released = held.filter((row) => row.owner === '' && row.reservedUntil <= now + leaseMs);
  if (released.length > 0) return released.map((row) => row.workerId);

  const soonest = held.reduce((first, row) => Math.min(first, row.reservedUntil), Number.POSITIVE_INFINITY);
  throw new KeyflakeError(
    'WORKERS_EXHAUSTED',
    `All ${max - min + 1} worker ids in namespace "${namespace}" are leased; the first frees in ${Math.ceil((soonest - now) / 1000)} s unless it is renewed. Close generators on shutdown, or widen workerIds or workerBits.`,
  );
}
