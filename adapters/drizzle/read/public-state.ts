// Drizzle tells a column nothing of the statement that it converts for. So what a statement needs of its public columns
// is kept here, for the length of one synchronous call.
import { noteSentKey, releaseWide } from '../../kit/index.js';

export const publicColumns = releaseWide('drizzle-public', () => ({
  /** A program with none is spared the search for them in each statement. */
  exist: false,
  /** Integer keys are left as they are, since the caller is about to convert them all at once. */
  areReadLater: false,
  /** Collects the public id of each key that is sent, for an error to show in its place. */
  sent: undefined as Map<unknown, string> | undefined,
}));

export function noteSent(stored: unknown, id: unknown): void {
  if (publicColumns.sent) noteSentKey(publicColumns.sent, stored, id as string);
}

export function collectingSent<T>(into: Map<unknown, string>, work: () => T): T {
  const outer = publicColumns.sent;
  publicColumns.sent = into;
  try {
    return work();
  } finally {
    publicColumns.sent = outer;
  }
}
