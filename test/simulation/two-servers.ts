import { Database, STORE_NOTE } from './database.js';

const LAG_MS = 40;

/** Overwrites the rows of its `follower` a moment after it has written its own. */
class Server extends Database {
  constructor(world, name) {
    super(world);
    this.name = name;
  }

  get identity() {
    return `server=${this.name}`;
  }

  set(table, key, value, call) {
    const isWritten = super.set(table, key, value, call);
    const copy = this.follower?.[table === this.leases ? 'leases' : 'counters'];
    if (isWritten && copy) this.world.after(LAG_MS, () => copy.set(key, value));
    return isWritten;
  }
}

/** A first server and a second that follows it. The "failover" opens the second to writes, and stops neither. */
class TwoServers extends Server {
  constructor(world) {
    super(world, 'first');
    this.follower = new Server(world, 'second');
  }

  failOver() {
    if (this.follower.leases.has(STORE_NOTE)) this.openedAt = this.world.time;
  }
}

/** Each follows the other, and a balancer gives every process one of them. */
export class TwoPrimaries extends TwoServers {
  constructor(world) {
    super(world);
    this.follower.follower = this;
  }

  serverFor(machine) {
    if (this.openedAt === undefined) return this;
    machine.server ??= this.world.below(2) ? this : this.follower;
    return machine.server;
  }
}

/** The address leads to the second, but a connection that was open stays with the first for a while. */
export class SwitchedAddress extends TwoServers {
  /** A jump that arrived twice would hide that the first server has lowered the counter in between. */
  repeatsCalls = false;

  serverFor(machine) {
    if (this.openedAt === undefined) machine.lingerMs ??= this.world.below(3000);
    const hasMoved = this.world.time >= this.openedAt + (machine.lingerMs ?? 0);
    return hasMoved ? this.follower : this;
  }
}
