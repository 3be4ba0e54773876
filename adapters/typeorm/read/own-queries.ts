// A public key refuses a raw one. But TypeORM puts the raw keys that it has read into queries of its own, to load
// relations and pages. So it is let off while it does that, after the user's own values have been checked.

import { AsyncLocalStorage } from 'node:async_hooks';
import { releaseWide } from '../../kit/index.js';
import { CLASSES, PATCHES } from '../patches/table.js';

/** A timer or a connection that is made during the work keeps its context, so the context says when the work is over. */
const ownWork = releaseWide('typeorm-own-work', () => new AsyncLocalStorage<{ isRunning: boolean }>());

export const isOwnQuery = () => ownWork.getStore()?.isRunning === true;

export function asOwnQuery<T>(hasPublicKeys: boolean | undefined, work: () => T): T | Promise<Awaited<T>> {
  if (!hasPublicKeys) return work();
  const context = { isRunning: true };
  return Promise.resolve(ownWork.run(context, work)).finally(() => {
    context.isRunning = false;
  });
}

/** Listeners and subscribers are the user's code, though TypeORM calls them in the middle of its work. */
export function hookListeners(): void {
  PATCHES.wrap(CLASSES.Broadcaster, 'Broadcaster.broadcast', (_, args, broadcast) =>
    isOwnQuery() ? ownWork.run({ isRunning: false }, () => broadcast(...args)) : broadcast(...args),
  );
}
