import { START } from './machine.js';

export const keyOf = (row) => `${row.workerId} ${row.namespace}`;
export const STORE_NOTE = keyOf({ workerId: 0, namespace: ' ' });

/** A store that can be replaced by a replica of itself that was behind. */
export class Database {
  faulty = true;
  repeatsCalls = true;
  tokens = 0;
  clockOffset = 0;
  losses = 0;
  leases = new Map();
  counters = new Map();
  /** How to undo each write since the latest loss was recorded. */
  undo = [];

  constructor(world) {
    this.world = world;
  }

  get identity() {
    return `server=${this.losses}`;
  }

  get guard() {
    return `${this.identity}&note=${this.leases.get(STORE_NOTE)?.reservedUntil}`;
  }

  /** The losses that the store's note counts, real or not. */
  get lossesSeen() {
    return JSON.parse(this.leases.get(STORE_NOTE)?.token ?? '{}').losses ?? 0;
  }

  /** The server that a call of this process reaches. */
  serverFor() {
    return this;
  }

  get now() {
    return START + this.world.time + this.clockOffset;
  }

  /** Losses come one at a time: none takes back the record of the one before. */
  failOver() {
    if (!this.leases.has(STORE_NOTE)) return;
    for (const revert of this.undo.splice(this.world.below(this.undo.length)).reverse()) revert();
    this.losses++;
  }

  set(table, key, value, call) {
    if (call.identity !== undefined && call.identity !== this.guard) return false;
    const before = table.get(key);
    table.set(key, value);
    if (key === STORE_NOTE) this.undo = [];
    else this.undo.push(() => (before === undefined ? table.delete(key) : table.set(key, before)));
    return true;
  }

  readLeases(namespace) {
    return { leases: [...this.leases.values()].filter((row) => row.namespace === namespace), now: this.now };
  }

  readLease(key) {
    return { lease: this.leases.get(keyOf(key)), now: this.now, identity: this.identity, guard: this.guard };
  }

  insertLease(row, call) {
    return !this.leases.has(keyOf(row)) && this.set(this.leases, keyOf(row), row, call);
  }

  updateLease(row, { reservedUntil, token }, call) {
    const stored = this.leases.get(keyOf(row));
    const matches = stored?.reservedUntil === reservedUntil && stored.token === token;
    return matches && this.set(this.leases, keyOf(row), row, call);
  }

  readCounters() {
    return new Map(this.counters);
  }

  advanceCounter({ name, count, floor }, call) {
    const stored = this.counters.get(name) ?? 0n;
    const last = (stored > floor ? stored : floor) + BigInt(count);
    return this.set(this.counters, name, last, call) ? last : undefined;
  }
}
