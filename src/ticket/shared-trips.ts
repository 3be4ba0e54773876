// Strict tickets.
import { checkCount } from '../input/options.js';
import type { Reserve, TicketGenerator } from './generator.js';

interface Caller {
  count: number;
  tickets: bigint[];
  resolve(tickets: bigint[]): void;
  reject(error: unknown): void;
}

/**
 * Keeps no tickets in hand. Callers share a round trip, but only one that began after they asked:
 * an earlier one could hold tickets below one that another process has already returned.
 */
export function sharedTrips(reserve: Reserve): TicketGenerator {
  let waiting: Caller[] = [];
  let running = false;

  async function serve(callers: Caller[]): Promise<void> {
    let wanted = callers.reduce((sum, caller) => sum + caller.count, 0);
    let run = { first: 0n, count: 0, step: 1n };
    for (const caller of callers) {
      while (caller.tickets.length < caller.count) {
        if (run.count === 0) run = await reserve(wanted);
        caller.tickets.push(run.first);
        run.first += run.step;
        run.count--;
        wanted--;
      }
      caller.resolve(caller.tickets);
    }
  }

  async function drain(): Promise<void> {
    while (waiting.length > 0) {
      const callers = waiting;
      waiting = [];
      await serve(callers).catch((error) => {
        for (const caller of callers) caller.reject(error);
      });
    }
    running = false;
  }

  const nextBatch = (count: number) =>
    new Promise<bigint[]>((resolve, reject) => {
      waiting.push({ count: checkCount(count), tickets: [], resolve, reject });
      if (!running) void Promise.resolve().then(drain);
      running = true;
    });

  return { nextBatch, next: async () => (await nextBatch(1))[0] as bigint };
}
