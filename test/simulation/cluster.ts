import { Database, keyOf } from './database.js';

const MAX_LAG_MS = 300;

/** Nodes that certify each other's writes, and may be late with reads. A loss changes only the membership. */
export class Cluster extends Database {
  membership = { generation: 'g', view: 3, size: 3 };
  /** The tables after each write, the latest last. */
  history = [];

  get identity() {
    return 'cluster=one';
  }

  get guard() {
    return `${super.guard}&view=${this.membership.view}`;
  }

  /** One node is forced to go on alone, and the others then join it. */
  failOver() {
    const { losses } = this;
    super.failOver();
    if (this.losses === losses) return;
    this.history = [];
    this.resize(1);
    for (const size of [2, 3]) this.world.after(size * 400, () => this.resize(size));
  }

  resize(size) {
    this.membership = { ...this.membership, view: this.membership.view + 1, size };
  }

  set(...args) {
    const before = { leases: new Map(this.leases), counters: new Map(this.counters) };
    const isWritten = super.set(...args);
    if (isWritten) this.history = [...this.history.slice(-20), { ...before, until: this.world.time }];
    return isWritten;
  }

  /** One read in three is of a node that is behind. */
  node() {
    const at = this.world.time - (this.world.below(3) ? 0 : this.world.below(MAX_LAG_MS));
    return this.history.find(({ until }) => until > at) ?? this;
  }

  readLeases(namespace) {
    const leases = [...this.node().leases.values()].filter((row) => row.namespace === namespace);
    return { leases, now: this.now };
  }

  readLease(key) {
    return {
      ...super.readLease(key),
      lease: this.node().leases.get(keyOf(key)),
      membership: this.membership,
    };
  }

  readCounters() {
    return new Map(this.node().counters);
  }
}
