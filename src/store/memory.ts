// The store in memory.
import type { KeyStore, LeaseRow } from './key-store.js';

/** A store for tests and in-memory databases. It guards only the generators that share this object. */
export function memoryStore(): KeyStore {
  const leases = new Map<string, LeaseRow>();
  const counters = new Map<string, bigint>();
  const keyOf = (row: LeaseRow) => `${row.workerId} ${row.namespace}`;
  const saveIf = (allowed: boolean, row: LeaseRow) => {
    if (allowed) leases.set(keyOf(row), { ...row });
    return allowed;
  };
  return {
    name: 'The memory store',
    async readLeases(namespace) {
      const rows = [...leases.values()].filter((row) => row.namespace === namespace);
      return { leases: rows.map((row) => ({ ...row })), now: Date.now() };
    },
    async insertLease(row) {
      return saveIf(!leases.has(keyOf(row)), row);
    },
    async updateLease(row, expected) {
      const stored = leases.get(keyOf(row));
      return saveIf(stored?.reservedUntil === expected.reservedUntil && stored.token === expected.token, row);
    },
    async advanceCounter({ name, count, floor, max }) {
      const stored = counters.get(name) ?? 0n;
      const last = (stored > floor ? stored : floor) + BigInt(count);
      if (last > max) return undefined;
      counters.set(name, last);
      return last;
    },
    async close() {},
  };
}
