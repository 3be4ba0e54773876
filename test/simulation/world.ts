/** Virtual time and seeded chance. Nothing else moves in a simulation. */
export class World {
  time = 0;
  events = [];

  constructor(seed) {
    this.state = Math.imul(seed + 1, 0x9e3779b1) || 1;
  }

  /** xorshift32 */
  random() {
    this.state ^= this.state << 13;
    this.state ^= this.state >>> 17;
    this.state ^= this.state << 5;
    return (this.state >>> 0) / 2 ** 32;
  }

  below(limit) {
    return Math.floor(this.random() * limit);
  }

  after(ms, action) {
    const event = { at: this.time + Math.ceil(ms), action };
    // Latest first, so that the next event is popped; ties keep their order.
    this.events.splice(this.events.findLastIndex(({ at }) => at > event.at) + 1, 0, event);
    return () => {
      const index = this.events.indexOf(event);
      if (index >= 0) this.events.splice(index, 1);
    };
  }

  async runUntil(end, done = () => false) {
    while (this.events.at(-1)?.at <= end && !done()) {
      const { at, action } = this.events.pop();
      this.time = at;
      action();
      // A next tick comes only after every promise that the action set going has settled.
      await new Promise((resolve) => process.nextTick(resolve));
    }
  }
}
