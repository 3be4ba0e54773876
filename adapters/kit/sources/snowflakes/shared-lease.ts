// Lets the clients of a process share one worker id.
import { type LeaseOptions, leaseSettings } from '../../../../src/lease/settings.js';
import { releaseWide } from '../../../../src/process-wide.js';
import { type LeasedSnowflake, leaseSnowflake } from '../../../../src/snowflake/leased.js';
import { factsOf, fingerprint, locationOf } from '../../../stores/facts.js';

export interface LeaseHold {
  generator: LeasedSnowflake;
  /** The last holder gives the lease back. */
  release(): Promise<void>;
}

interface SharedLease {
  leasing: Promise<LeasedSnowflake>;
  holders: number;
}

/** One lease for all clients of the process that reach the same store with the same settings. */
export async function holdLease(options: LeaseOptions): Promise<LeaseHold> {
  const leases = releaseWide('shared-leases', () => new Map<string, SharedLease>());
  const { store, ...settings } = leaseSettings(options);
  const { fingerprint: location } =
    (await locationOf({ store, timeoutMs: settings.timeoutMs })) ?? factsOf(store);
  const key = fingerprint(location, settings);
  const shared = leases.get(key) ?? { leasing: leaseSnowflake(options), holders: 0 };
  leases.set(key, shared);
  shared.holders++;
  const forget = () => {
    if (leases.get(key) === shared) leases.delete(key);
  };
  const generator = await shared.leasing.catch((error) => {
    forget();
    throw error;
  });
  return {
    generator,
    async release() {
      if (--shared.holders > 0) return;
      forget();
      await generator.close();
    },
  };
}
