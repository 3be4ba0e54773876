import { belongIn, checkOptions } from '../../src/input/known-options.js';
import { invalidOption } from '../../src/input/options.js';
import { checkLeaseOptions, type LeaseOptions, VITAL_LEASE_OPTIONS } from '../../src/lease/settings.js';
import { checkStore, type KeyStore } from '../../src/store/key-store.js';
import { checkPublicIdSettings, type PublicIdSettings } from './entities/public-codec.js';

/** The options that every adapter takes. */
export interface KeyOptions {
  /** Where leases and counters live. Default: the adapter's own database. */
  store?: KeyStore;
  lease?: Omit<LeaseOptions, 'store'>;
  /** For `toPublic` and `fromPublic`. */
  publicIds?: PublicIdSettings;
}

/** `own` lists the adapter's other options. */
export function checkKeyOptions<T extends KeyOptions>(
  options: T | undefined,
  of: string,
  own: string[] = [],
): Partial<T> {
  const checked = checkOptions(options, {
    of,
    vital: ['lease', 'store'],
    others: [...own, 'publicIds'],
    mistakes: {
      ...belongIn('lease', VITAL_LEASE_OPTIONS),
      workerId: 'lease.workerIds',
      epoch: 'lease.layout.epoch',
    },
  });
  if (checked.publicIds) checkPublicIdSettings(checked.publicIds);
  if (checked.store) checkStore(checked.store);
  if (checked.lease && typeof checked.lease !== 'object')
    throw invalidOption('lease', checked.lease, 'an object such as { leaseMs: 60000 }');
  // A store in there was meant for the adapter, which would use another.
  if (checked.lease && 'store' in checked.lease && checked.lease.store !== checked.store)
    checkOptions({ 'lease.store': true }, { of, vital: ['store'], mistakes: { 'lease.store': 'store' } });
  checkLeaseOptions(checked.lease, `The lease of ${of}`);
  return checked;
}
