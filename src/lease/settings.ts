// The options of a lease, and their defaults.
import { checkOptions } from '../input/known-options.js';
import { checkInteger, checkName, checkTimeout, invalidOption } from '../input/options.js';
import { platform } from '../platform/node.js';
import {
  checkWorkerId,
  LAYOUT_OPTIONS,
  type LayoutInput,
  resolveLayout,
  type SnowflakeLayout,
} from '../snowflake/layout.js';
import { checkStore, type KeyStore } from '../store/key-store.js';

/** The options of `leaseSnowflake`, and of `lease` in an adapter. */
export interface LeaseOptions {
  /** Where the lease is kept. */
  store: KeyStore;
  /** How the bits are shared out. A namespace keeps that of its first process. */
  layout?: LayoutInput;
  /** Ids are unique within a namespace. Default "default". */
  namespace?: string;
  /** Lease only these worker ids, to run beside services whose ids are set by hand. */
  workerIds?: { min?: number; max?: number };
  /** How far ahead time is reserved. Renewed when a third has passed. Default 60,000. */
  leaseMs?: number;
  /** The largest difference from the database's clock. Default 60,000; Infinity for no limit. */
  maxClockSkewMs?: number;
  /** The limit on each call to the store. Default 10,000. */
  timeoutMs?: number;
  /** A name for people to read in `keyflake leases`. Default host:pid. */
  owner?: string;
}

export interface LeaseSettings extends Required<Omit<LeaseOptions, 'layout' | 'workerIds'>> {
  layout: SnowflakeLayout;
  workerIds: { min: number; max: number };
}

/** How far a burst may run ahead of the clock before it has to wait. */
export const MAX_DRIFT_MS = 1000;

export const LEASE_OPTIONS = [
  ...LAYOUT_OPTIONS,
  'namespace',
  'workerIds',
  'leaseMs',
  'maxClockSkewMs',
  'timeoutMs',
  'owner',
];

export function checkLeaseOptions(
  options: Partial<LeaseOptions> | undefined,
  owner: string,
  names = LEASE_OPTIONS,
): void {
  const { workerIds } = checkOptions(options, owner, names);
  checkOptions(workerIds, 'workerIds', ['min', 'max']);
}

export function leaseSettings(options: LeaseOptions): LeaseSettings {
  checkLeaseOptions(options, 'leaseSnowflake()', ['store', ...LEASE_OPTIONS]);
  const store = checkStore(options?.store);
  const layout = resolveLayout(options.layout);
  const { workerIds = {}, maxClockSkewMs = 60_000 } = options;
  if (typeof workerIds !== 'object' || workerIds === null || Array.isArray(workerIds)) {
    throw invalidOption('workerIds', workerIds, 'a span such as { min: 512, max: 1023 }');
  }
  if (typeof maxClockSkewMs !== 'number' || !(maxClockSkewMs >= 0)) {
    throw invalidOption('maxClockSkewMs', maxClockSkewMs, 'a number from 0 to Infinity');
  }
  const max = checkWorkerId(layout, workerIds.max ?? 2 ** layout.workerBits - 1, 'workerIds.max');
  return {
    store,
    layout,
    namespace: checkName('namespace', options.namespace ?? 'default'),
    workerIds: { min: checkInteger('workerIds.min', workerIds.min ?? 0, 0, max), max },
    leaseMs: checkInteger('leaseMs', options.leaseMs ?? 60_000, Math.max(100, 3 * layout.tickMs), 86_400_000),
    maxClockSkewMs,
    timeoutMs: checkTimeout(options.timeoutMs),
    owner: checkName('owner', options.owner ?? `${platform.hostName()}:${platform.processId()}`),
  };
}
