export const START = Date.UTC(2026, 0, 1);
const ONE_CALL_IN = 8;

/** One life of a process: its clock, its timers and its unreliable path to the store. */
export class Machine {
  alive = true;
  pausedUntil = 0;
  frozenAt = undefined;
  blocked = 0;
  usedTicks = {};

  constructor(world, database, clockOffset) {
    Object.assign(this, { world, database, clockOffset });
    this.runtime = {
      now: () => this.frozenAt ?? START + world.time + this.clockOffset,
      elapsed: () => world.time + this.blocked,
      block: (ms) => {
        this.blocked += ms;
      },
      sleep: (ms) => new Promise((resolve) => this.after(ms, resolve)),
      usedTicks: (key) => {
        this.usedTicks[key] ??= [];
        return this.usedTicks[key];
      },
      setTimer: (ms, callback) => this.after(ms, callback),
      random: () => world.random(),
      token: () => `${database.tokens++}`,
    };
    const remote =
      (name) =>
      (...args) =>
        this.send(() => database.serverFor(this)[name](...args));
    const remotes = (...names) => Object.fromEntries(names.map((name) => [name, remote(name)]));
    this.store = {
      name: 'The simulated store',
      close: async () => {},
      ...remotes('readLeases', 'insertLease', 'updateLease', 'advanceCounter'),
      recovery: remotes('readLease', 'readCounters'),
    };
  }

  /** A paused process runs its callbacks when it wakes; a dead one never does. */
  after(ms, callback) {
    const fire = () => {
      if (this.world.time < this.pausedUntil)
        cancel = this.world.after(this.pausedUntil - this.world.time, fire);
      else if (this.alive) callback();
    };
    let cancel = this.world.after(ms, fire);
    return () => cancel();
  }

  send(apply) {
    const { world } = this;
    const faults = ['lost', 'refused', 'late', 'repeated', 'unacknowledged', 'late answer'];
    const fault = this.database.faulty ? faults[world.below(faults.length * ONE_CALL_IN)] : undefined;
    const delay = (long) => world.below(long ? 1500 : 10);
    return new Promise((resolve, reject) => {
      const fail = () => this.after(delay(), () => reject(new Error(fault)));
      if (fault === 'lost') return;
      if (fault === 'refused') return void fail();
      if (fault === 'repeated' && this.database.repeatsCalls) world.after(10 + delay(true), apply);
      world.after(delay(fault === 'late'), () => {
        const answer = apply();
        if (fault === 'unacknowledged') fail();
        else this.after(delay(fault === 'late answer'), () => resolve(answer));
      });
    });
  }
}
