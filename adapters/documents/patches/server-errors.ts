// Mends a fault of the driver that reading keys as bigints would set off.
import type { Driver } from './table.js';

/**
 * With `useBigInt64`, a "not primary" error carries its topology counter as a bigint. The driver's
 * monitor takes it over and throws from a timer, which ends the process. So it is made a Long again.
 */
export function keepTopologyCountersLong({ Long, MongoServerError }: Driver): void {
  Object.defineProperty(MongoServerError.prototype, 'topologyVersion', {
    configurable: true,
    set(version?: { counter?: unknown }) {
      const counter = version?.counter;
      const value = typeof counter === 'bigint' ? { ...version, counter: Long.fromBigInt(counter) } : version;
      Object.defineProperty(this, 'topologyVersion', {
        value,
        configurable: true,
        enumerable: true,
        writable: true,
      });
    },
  });
}
