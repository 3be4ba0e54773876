// An era is the time between two losses of a store's writes.
import { type LossCause, publish } from '../events.js';
import { realRuntime } from '../runtime.js';
import { refusedWrites, type StoreLink } from '../store/call-store.js';
import type { KeyStore, Membership, ServerRun } from '../store/key-store.js';
import { causeOfNewRun, changedParts, latestRun, mayHaveLostQuorum, mergeIdentities } from './identity.js';
import { type NoteReading, readNote, STORE_NOTE } from './notes.js';
import { MOVES_KEPT_MS, type Moves, withMove } from './two-primaries.js';

/** A stretch of a store's life in which it lost no write. Stored as JSON, so its shape is a format. */
export interface Era {
  /** How many losses came before it. */
  losses: number;
  /** When the latest loss was noticed, and the one before it, by the store's clock; 0 for never. */
  since: number;
  previousSince: number;
  cause?: LossCause;
  identity?: string;
  extra?: {
    membership?: Membership;
    moves?: Moves;
    run?: ServerRun;
    /** Set while the latest losses are only restarts: the era before the first of them. */
    beforeRestarts?: Pick<Era, 'losses' | 'since'>;
    /** This store took the place of one that was lost whole, so a counter that it lacks may have been in use. */
    isReplacement?: boolean;
  };
}

export interface CurrentEra extends Era {
  /** What writes must be made under. Undefined for a store that keeps no notes. */
  guard?: string;
}

/** A loss that the store's identity may not show: of a grant from the era with this count of losses. */
export interface Suspicion {
  losses: number;
  cause: LossCause;
}

const FIRST_ERA: Era = { losses: 0, since: 0, previousSince: 0 };
const MAX_ATTEMPTS = 100;
/** A restore makes a table a moment before it fills it, and a write in between would break it. */
export const SETTLING_MS = 250;

const latestSeen = new WeakMap<KeyStore, Era>();

/** The store's era. If the store has lost writes, the first process to see it starts the next one. */
export async function currentEra(link: StoreLink, suspicion?: Suspicion): Promise<CurrentEra> {
  const { store, runtime = realRuntime } = link;
  let settledOn: string | undefined;
  let startedHere = false;
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    // Taken before the read, so that a slow answer does not look like a store that went back.
    const seen = latestSeen.get(store);
    const reading = store.recovery && (await readNote<Era>(link, STORE_NOTE));
    if (!reading) return FIRST_ERA;
    const era = eraAfter(reading, seen, suspicion);
    const isNew = era.losses > (reading.note?.losses ?? 0);
    if (era === reading.note) {
      remember(store, era, startedHere);
      return { ...era, guard: reading.guard };
    }
    if (isNew && reading.guard !== settledOn) {
      settledOn = reading.guard;
      await runtime.sleep(SETTLING_MS);
    } else if (await reading.replace(era)) {
      // The note is read again, since writing it may have changed the guard.
      startedHere ||= isNew;
      remember(store, era, startedHere);
    }
  }
  throw refusedWrites(store, MAX_ATTEMPTS);
}

/** The era that the store should record: its own note, if that still holds. */
function eraAfter(reading: NoteReading<Era>, seen?: Era, suspicion?: Suspicion): Era {
  const cause = lossCause(reading, seen, suspicion);
  if (cause) return eraAfterLoss(cause, reading, seen);
  const { note: recorded = FIRST_ERA, membership = recorded.extra?.membership } = reading;
  const identity = mergeIdentities(recorded.identity ?? '', reading.identity);
  const run = latestRun(recorded.extra?.run, reading.run);
  const isSameServer =
    JSON.stringify([membership, run]) === JSON.stringify([recorded.extra?.membership, recorded.extra?.run]);
  if (identity === recorded.identity && isSameServer) return recorded;
  return { ...recorded, identity, extra: { ...recorded.extra, membership, run } };
}

function eraAfterLoss(cause: LossCause, reading: NoteReading<Era>, seen?: Era): Era {
  const { note, now, identity, membership, run } = reading;
  const recorded = note ?? (reading.isCopy || reading.hadStore ? undefined : FIRST_ERA);
  const latest = seen && (!note || wentBack(note, seen)) ? seen : recorded;
  const isReplacement = note ? note.extra?.isReplacement : reading.hadStore || undefined;
  const extra = { membership, run, isReplacement };
  // Nothing is known of the eras of the store that came before, so both halves are suspect.
  if (!latest) return { losses: 1, since: now, previousSince: now, cause, identity, extra };

  const isRecent = cause !== 'command' && now < latest.since + MOVES_KEPT_MS;
  const earlier = isRecent ? latest.extra?.moves : undefined;
  const [part] = harmfulChanges(latest, reading);
  const moves = part ? withMove(earlier, part, latest.identity as string, identity) : earlier;
  const previousSince = Math.max(note?.since ?? 0, latest.since);
  const { losses, since } = withoutRestarts(latest);
  const beforeRestarts = cause === 'restart' ? { losses, since } : undefined;
  return {
    losses: latest.losses + 1,
    since: now,
    previousSince,
    cause,
    identity,
    extra: { ...extra, moves, beforeRestarts },
  };
}

/** The era as it would be if mere restarts were not counted as losses. */
export function withoutRestarts(era: Era): Era {
  return { ...era, ...era.extra?.beforeRestarts };
}

/** Why the store is taken to have lost writes since it recorded its era, if it is. */
function lossCause(reading: NoteReading<Era>, seen?: Era, suspicion?: Suspicion): LossCause | undefined {
  const { note, membership, isCopy, hadStore } = reading;
  if (note && harmfulChanges(note, reading).length > 0) return 'identity';
  if (mayHaveLostQuorum(note?.extra?.membership, membership)) return 'identity';
  if (seen && (!note || wentBack(note, seen))) return 'evidence';
  if (!note && (isCopy || hadStore)) return 'identity';
  // A suspicion from an earlier era is of a loss that has been counted.
  if (suspicion && suspicion.losses >= (note?.losses ?? 0)) return suspicion.cause;
  return causeOfNewRun(note?.extra?.run, reading.run);
}

function harmfulChanges({ identity: recorded }: Era, reading: NoteReading<Era>): string[] {
  return changedParts(recorded, reading.identity).filter(
    (part) => !reading.isHarmless?.(part, new URLSearchParams(recorded), reading.writtenAt),
  );
}

function wentBack(note: Era, seen: Era): boolean {
  if (note.losses !== seen.losses) return note.losses < seen.losses;
  return note.since !== seen.since || changedParts(note.identity, seen.identity).length > 0;
}

function remember(store: KeyStore, era: Era, startedHere: boolean): void {
  const seen = latestSeen.get(store);
  if (seen && seen.losses > era.losses) return;
  latestSeen.set(store, era);
  // A process that starts long after a loss has no news to tell.
  const isNews = seen ? era.losses > seen.losses : startedHere;
  if (era.cause && isNews)
    publish({ type: 'store-forgot', store: store.name, cause: era.cause, losses: era.losses });
}
