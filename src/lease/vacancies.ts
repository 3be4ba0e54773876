// Which worker ids a newcomer may claim.
import { KeyflakeError } from '../errors.js';
import { addTo } from '../groups.js';
import type { Era } from '../recovery/era.js';
import type { LeaseRow } from '../store/key-store.js';
import { type LeaseSettings, MAX_DRIFT_MS } from './settings.js';

/** A worker id that may be claimed for the timestamps after `from`. */
export interface Vacancy {
  workerId: number;
  from: number;
}

/** The best first. A worker id that is held is never picked. */
const PREFERENCE = ['free', 'abandoned', 'in the other half', 'quarantined', 'just released'] as const;
type Standing = (typeof PREFERENCE)[number] | 'held';

/** Picks stay among this many of the lowest ids, so that a layout with many keeps a small table. */
const MAX_CHOICE = 512;
/** A half smaller than this overflows too easily to be relied on. */
const MIN_TRUSTED_HALF = 8;
/** For this many leases after it ran out, an id that was not given back is picked only if its half has no other. */
const ABANDONED_LEASES = 10;
const SKEW_IF_UNLIMITED_MS = 60_000;

/**
 * The best worker ids that look free. Each era takes from one half, even or odd, so that the claims
 * which a store forgot lie in the other. A worker id that a lost claim may still hold is quarantined:
 * it is picked last, and its new range starts after any lost one could end.
 */
export function vacancies(
  settings: LeaseSettings,
  rows: Map<number, LeaseRow>,
  now: number,
  era: Era,
): Vacancy[] {
  const { workerIds, leaseMs } = settings;
  const half = era.losses % 2;
  const quarantineEnd = quarantineRule(settings, rows, era, half);
  const found = new Map<Standing, Vacancy[]>();
  for (let workerId = workerIds.min; workerId <= workerIds.max; workerId++) {
    const { reservedUntil = 0, owner = '' } = rows.get(workerId) ?? {};
    const from = Math.max(reservedUntil, quarantineEnd(workerId, owner));
    // An id that was given back after a burst or a quarantine ends in the future; its next owner starts from there.
    const isJustReleased =
      owner === '' && reservedUntil <= Math.max(now, quarantineEnd(workerId, 'any')) + leaseMs;
    // On an old primary that still answers, a lease seems to run out while its holder renews it on the new one.
    const isAbandoned = owner !== '' && reservedUntil > now - ABANDONED_LEASES * leaseMs;
    const isInHalf = workerId % 2 === half;
    const standing = standingOf({
      isFree: from <= now,
      hasRunOut: reservedUntil <= now,
      isInHalf,
      isAbandoned,
      isJustReleased,
    });
    addTo(found, standing, { workerId, from });
    if (found.get('free')?.length === MAX_CHOICE) break;
  }
  const best = PREFERENCE.map((standing) => found.get(standing)).find(Boolean);
  if (!best) throw exhausted(settings, rows, now);
  // Quarantined ids of the current half go first, so that the next loss finds the other half unused.
  const preferred = best.filter((vacancy) => vacancy.workerId % 2 === half);
  return (preferred.length > 0 ? preferred : best).slice(0, MAX_CHOICE);
}

function standingOf(
  id: Record<'isFree' | 'hasRunOut' | 'isInHalf' | 'isAbandoned' | 'isJustReleased', boolean>,
): Standing {
  if (id.isFree && !id.isInHalf) return 'in the other half';
  if (id.isFree) return id.isAbandoned ? 'abandoned' : 'free';
  if (id.hasRunOut) return 'quarantined';
  return id.isJustReleased ? 'just released' : 'held';
}

function quarantineRule(settings: LeaseSettings, rows: Map<number, LeaseRow>, era: Era, half: number) {
  const { workerIds, leaseMs, maxClockSkewMs } = settings;
  if (era.losses === 0) return () => 0;
  // How far past the store's clock a grant can end.
  const reach =
    leaseMs + MAX_DRIFT_MS + (Number.isFinite(maxClockSkewMs) ? maxClockSkewMs : SKEW_IF_UNLIMITED_MS);
  // After two losses close together both halves are suspect, and grants may have begun at the end of a quarantine.
  const isSecondLoss = era.previousSince + 2 * reach > era.since;
  const end = era.since + (isSecondLoss ? 2 : 1) * reach;
  const halfSize = (workerIds.max - workerIds.min + 1) / 2;
  const heldBefore = rowsInSpan(settings, rows).filter(
    (row) => row.workerId % 2 !== half && row.owner !== '' && row.reservedUntil > era.since - reach,
  );
  const mayHaveOverflowed = halfSize < MIN_TRUSTED_HALF || heldBefore.length >= halfSize / 2;
  // An id that ran out without being given back may have had renewals that were lost.
  return (workerId: number, owner: string) =>
    isSecondLoss || mayHaveOverflowed || workerId % 2 !== half || owner !== '' ? end : 0;
}

function rowsInSpan({ workerIds: { min, max } }: LeaseSettings, rows: Map<number, LeaseRow>): LeaseRow[] {
  return [...rows.values()].filter((row) => row.workerId >= min && row.workerId <= max);
}

function exhausted(settings: LeaseSettings, rows: Map<number, LeaseRow>, now: number): KeyflakeError {
  const held = rowsInSpan(settings, rows);
  const soonest = held.reduce((first, row) => Math.min(first, row.reservedUntil), Number.POSITIVE_INFINITY);
  return new KeyflakeError(
    'WORKERS_EXHAUSTED',
    `All ${held.length} worker ids in namespace "${settings.namespace}" are leased; the first frees in ${Math.ceil((soonest - now) / 1000)} s unless it is renewed. Close generators on shutdown, or widen workerIds or workerBits.`,
  );
}
