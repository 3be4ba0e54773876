// The options that all adapters share.
import { checkOptions } from '../../src/input/known-options.js';
import { invalidOption } from '../../src/input/options.js';
import { checkLeaseOptions, LEASE_OPTIONS, type LeaseOptions } from '../../src/lease/settings.js';
import { checkStore, type KeyStore } from '../../src/store/key-store.js';
import { checkPublicIdSettings, type PublicIdSettings } from '../public-ids/settings.js';

/** The options that every adapter takes. */
export interface KeyOptions {
  /** Where leases and counters live. Default: the adapter's own database. */
  store?: KeyStore;
  /** The layout of the snowflakes, and the terms of their lease. */
  lease?: Omit<LeaseOptions, 'store'>;
  /** The secret and the names by which keys are hidden. */
  publicIds?: PublicIdSettings;
}

/** `own` lists the adapter's other options. */
export function checkKeyOptions<T extends KeyOptions>(
  options: T | undefined,
  owner: string,
  own: string[] = [],
): Partial<T> {
  const inLease = LEASE_OPTIONS.map((name) => `lease.${name}`);
  const checked = checkOptions(options, owner, [...own, 'lease', 'store', 'publicIds', ...inLease]);
  if (checked.publicIds) checkPublicIdSettings(checked.publicIds);
  if (checked.store) checkStore(checked.store);
  if (checked.lease && typeof checked.lease !== 'object')
    throw invalidOption('lease', checked.lease, 'an object such as { leaseMs: 60000 }');
  if (checked.lease && 'store' in checked.lease)
    throw invalidOption('lease.store', checked.lease.store, 'left out: give store beside lease');
  checkLeaseOptions(checked.lease, `The lease of ${owner}`);
  return checked;
}
