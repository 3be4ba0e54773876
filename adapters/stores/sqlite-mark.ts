// SQLite's backups copy the database and leave its store behind. So the database carries a mark, which they do copy,
// from the moment that it has a store. A mark with no store is then a loss.
import { STORE_NOTE } from '../../src/recovery/notes.js';
import type { StoreRecovery } from '../../src/store/key-store.js';

/** "kflk", as `PRAGMA application_id`. Stored, so it is a format. */
const MARK = 0x6b666c6b;

/** The user's own database file. */
export interface MainFile {
  path: string;
  /** Runs a PRAGMA, and gives its value. */
  pragma(text: string): Promise<unknown>;
  isInTransaction(): boolean;
}

/** Has each read of the store's note set the mark or, if there is no note, report it. */
export function markWithStore(file: MainFile, recovery: StoreRecovery): void {
  const { readLease } = recovery;
  const readMark = async () => Number(await file.pragma('application_id'));
  let isSettled = false;

  async function setMark(): Promise<void> {
    // A rollback would take the mark back, and an id of the application's own is left as it is.
    if (isSettled || file.isInTransaction()) return;
    if ((await readMark()) === 0) {
      if (file.isInTransaction()) return;
      await file.pragma(`application_id = ${MARK}`);
    }
    isSettled = true;
  }

  recovery.readLease = async (key, call) => {
    const reading = await readLease(key, call);
    if (key.namespace !== STORE_NOTE.namespace || key.workerId !== STORE_NOTE.workerId) return reading;
    if (reading.lease) {
      // The file may be locked or read-only. The next read tries again.
      await setMark().catch(() => {});
      return reading;
    }
    if ((await readMark()) !== MARK) return reading;
    // Another process may have written the note, and then the mark, since the first read.
    return { ...(await readLease(key, call)), hadStore: true };
  };
}
