// Clocks, timers and chance, behind one interface so that the simulation can replace them.
import { platform } from './platform/node.js';
import { processWide } from './process-wide.js';
import type { UsedTicks } from './snowflake/used-ticks.js';
import { uuidV4 } from './uuid/v4.js';

/** All that leases and tickets take from their surroundings, so that a simulation can stand in. */
export interface Runtime {
  /** The wall clock, which may jump. */
  now(): number;
  /** Milliseconds since the process started; never jumps. */
  elapsed(): number;
  /** Holds the thread for at most `ms`; the caller looks at the clock again. */
  block(ms: number): void;
  /** Lets other work run for about `ms`. */
  sleep(ms: number): Promise<void>;
  /** Returns a function that cancels the timer. */
  setTimer(ms: number, callback: () => void, keepAlive: boolean): () => void;
  random(): number;
  token(): string;
  /** The process's one record for a layout and worker id. */
  usedTicks(key: string): UsedTicks;
}

// Taken before a test can fake it, so that a wait for the next tick still ends.
const realSetTimeout = setTimeout;

export const realRuntime: Runtime = {
  now: () => Date.now(),
  elapsed: () => platform.elapsed(),
  block: (ms) => platform.block(ms),
  sleep: (ms) => new Promise((resolve) => realSetTimeout(resolve, ms)),
  setTimer(ms, callback, keepAlive) {
    const timer = setTimeout(callback, ms);
    if (!keepAlive) platform.unref(timer);
    return () => clearTimeout(timer);
  },
  random: () => Math.random(),
  token: () => uuidV4(),
  usedTicks(key) {
    const records = processWide('used-ticks', () => new Map<string, UsedTicks>());
    const runs = records.get(key) ?? [];
    records.set(key, runs);
    return runs;
  },
};
