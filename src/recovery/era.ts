import { KeyflakeError } from '../errors.js';
import { type LossCause, publish } from '../events.js';
import { realRuntime } from '../runtime.js';
import { refusedWrites, type StoreLink } from '../store/call-store.js';
import type { KeyStore } from '../store/key-store.js';
import { warn } from '../warn.js';
import { identitiesDiffer, mergeIdentities } from './identity.js';
import { type NoteReading, readNote, STORE_NOTE } from './notes.js';

/** A stretch of a store's life in which it lost no write. Stored as JSON, so its shape is a format. */
export interface Era {
  /** How many losses came before it. */
  losses: number;
  /** When the latest loss was noticed, and the one before it, by the store's clock; 0 for never. */
  since: number;
  previousSince: number;
  cause?: LossCause;
  /** Undefined for a store that keeps no notes. */
  identity?: string;
}

/** A loss that the store's identity may not show: of a grant from the era with this count of losses. */
export interface Suspicion {
  losses: number;
  cause: LossCause;
}

const FIRST_ERA: Era = { losses: 0, since: 0, previousSince: 0 };
const MAX_ATTEMPTS = 100;
/** A restore makes a table a moment before it fills it, and a write in between would break it. */
const SETTLING_MS = 250;

const latestSeen = new WeakMap<KeyStore, Era>();

/**
 * The store's era, with the identity that writes must be made under. If the store has lost writes,
 * the first process to see it starts the next era.
 */
export async function currentEra(link: StoreLink, suspicion?: Suspicion): Promise<Era> {
  const { store, runtime = realRuntime } = link;
  let settledOn: string | undefined;
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    // Taken before the read, so that a slow answer does not look like a store that went back.
    const seen = latestSeen.get(store);
    const reading = store.recovery && (await readEra(link, seen));
    if (!reading) return FIRST_ERA;
    const era = eraAfter(reading, seen, suspicion);
    const isNew = era.losses > (reading.note?.losses ?? 0);
    if (isNew && reading.identity !== settledOn) {
      settledOn = reading.identity;
      await runtime.sleep(SETTLING_MS);
    } else if (era === reading.note || (await reading.replace(era))) {
      remember(store, era, isNew);
      return { ...era, identity: reading.identity };
    }
  }
  throw refusedWrites(store, MAX_ATTEMPTS);
}

/** The era that the store should record: its own note, if that still holds. */
function eraAfter(reading: NoteReading<Era>, seen?: Era, suspicion?: Suspicion): Era {
  const { note: recorded = FIRST_ERA, now, identity } = reading;
  const cause = lossCause(reading, seen, suspicion);
  if (cause) {
    const losses = Math.max(recorded.losses, seen?.losses ?? 0) + 1;
    return { losses, since: now, previousSince: Math.max(recorded.since, seen?.since ?? 0), cause, identity };
  }
  const merged = mergeIdentities(recorded.identity ?? '', identity);
  return merged === recorded.identity ? recorded : { ...recorded, identity: merged };
}

/** Why the store is taken to have lost writes since it recorded its era, if it is. */
function lossCause(
  { note, identity }: NoteReading<Era>,
  seen?: Era,
  suspicion?: Suspicion,
): LossCause | undefined {
  if (identitiesDiffer(note?.identity ?? '', identity)) return 'identity';
  if (seen && (!note || wentBack(note, seen))) return 'evidence';
  // A suspicion from an earlier era is of a loss that has been counted.
  return suspicion && suspicion.losses >= (note?.losses ?? 0) ? suspicion.cause : undefined;
}

function wentBack(note: Era, seen: Era): boolean {
  if (note.losses !== seen.losses) return note.losses < seen.losses;
  return note.since !== seen.since || identitiesDiffer(note.identity ?? '', seen.identity ?? '');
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

/** An account that only takes tickets may have no right to the lease table, and must keep working. */
async function readEra(link: StoreLink, seen?: Era): Promise<NoteReading<Era> | undefined> {
  try {
    return await readNote<Era>(link, STORE_NOTE);
  } catch (error) {
    if (seen || !(error instanceof KeyflakeError) || error.code !== 'STORE_DENIED') throw error;
    warn(`${error.message} Until then, a failover or a restore may go unnoticed.`);
    return undefined;
  }
}
