// Notes are rows of the lease table that hold JSON.
import { callStore, type StoreLink } from '../store/call-store.js';
import type { LeaseRow, StoreIdentity, StoreRecovery } from '../store/key-store.js';

// Notes are rows of the lease table, so they need no DDL and are restored with the grants.
// Their namespaces begin with a space, which no user's can.

export type NoteKey = Pick<LeaseRow, 'namespace' | 'workerId'>;

export const STORE_NOTE: NoteKey = { namespace: ' ', workerId: 0 };

/** A name may fill the column, so its last character moves to the worker id to make room for the space. */
export function counterNoteKey(counter: string): NoteKey {
  const characters = [...counter];
  const workerId = characters.pop()?.codePointAt(0) as number;
  return { namespace: ` ${characters.join('')}`, workerId };
}

export interface NoteReading<Note> extends StoreIdentity {
  note?: Note;
  /** When the note was last written, by the store's clock; 0 if there is none. */
  writtenAt: number;
  now: number;
  guard: string;
  counters?: Map<string, bigint>;
  /** False if the note or the store's identity has changed since this reading. */
  replace(note: Note): Promise<boolean>;
}

/** A note's `extra` is kept in the row's `owner`: MySQL's `token` has room for only 255 characters. */
export async function readNote<Note extends object>(
  link: StoreLink,
  key: NoteKey,
  counter?: string,
): Promise<NoteReading<Note>> {
  const { store } = link;
  const recovery = store.recovery as StoreRecovery;
  const { lease, ...reading } = await callStore(link, (call) =>
    recovery.readLease({ ...key, counter }, call),
  );
  const { now, guard = reading.identity } = reading;
  return {
    ...reading,
    note: lease && { ...JSON.parse(lease.token), ...(lease.owner && { extra: JSON.parse(lease.owner) }) },
    writtenAt: lease?.reservedUntil ?? 0,
    guard,
    replace({ extra, ...note }: { extra?: object }) {
      const owner = JSON.stringify(extra ?? {}).replace(/^\{\}$/, '');
      const row = { ...key, reservedUntil: now, token: JSON.stringify(note), owner, layout: 'note' };
      return callStore(
        link,
        (call) => (lease ? store.updateLease(row, lease, call) : store.insertLease(row, call)),
        guard,
      );
    },
  };
}
