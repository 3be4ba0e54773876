import { callStore, type StoreLink } from '../store/call-store.js';
import type { LeaseRow, StoreRecovery } from '../store/key-store.js';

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

export interface NoteReading<Note> {
  note?: Note;
  now: number;
  identity: string;
  /** False if the note or the store's identity has changed since this reading. */
  replace(note: Note): Promise<boolean>;
}

export async function readNote<Note>(link: StoreLink, key: NoteKey): Promise<NoteReading<Note>> {
  const { store } = link;
  const recovery = store.recovery as StoreRecovery;
  const { lease, now, identity } = await callStore(link, (call) => recovery.readLease(key, call));
  return {
    note: lease && JSON.parse(lease.token),
    now,
    identity,
    replace(note) {
      const row = { ...key, reservedUntil: now, token: JSON.stringify(note), owner: '', layout: 'note' };
      return callStore(
        link,
        (call) => (lease ? store.updateLease(row, lease, call) : store.insertLease(row, call)),
        identity,
      );
    },
  };
}
