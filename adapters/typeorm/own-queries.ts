// A public key refuses a raw one. But TypeORM puts the raw keys that it has read into queries of its own, to load
// relations and pages. So it is let off while it does that, after the user's own values have been checked.
import { AsyncLocalStorage } from 'node:async_hooks';
import { releaseWide } from '../kit/index.js';

const ownWork = releaseWide('typeorm-own-work', () => new AsyncLocalStorage<true>());

export const isOwnQuery = () => ownWork.getStore() === true;

export const asOwnQuery = <T>(hasPublicKeys: boolean | undefined, work: () => T): T =>
  hasPublicKeys ? ownWork.run(true, work) : work();
