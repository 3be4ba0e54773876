import { START } from './machine.js';

const keyOf = (row) => `${row.workerId} ${row.namespace}`;
const STORE_NOTE = keyOf({ workerId: 0, namespace: ' ' });

/** A store that can be replaced by a replica of itself that was behind. */
export class Database {
  faulty = true;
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
    if (call.identity !== undefined && call.identity !== this.identity) return false;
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
    return { lease: this.leases.get(keyOf(key)), now: this.now, identity: this.identity };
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
