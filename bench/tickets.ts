// Tickets in blocks, against a round trip for each.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createHistogram } from 'node:perf_hooks';
import { setImmediate as yieldToEvents } from 'node:timers/promises';
import { createTickets, type TicketGenerator } from 'keyflake';
import { parseDatabaseUrl } from '../adapters/stores/database-url.js';
import { openStore } from '../adapters/stores/open.js';
import { compare, type Line, sink } from './compare.js';

const FROM_BLOCKS = 2_000_000;
const ROUND_TRIPS = 500;

const taking = (tickets: TicketGenerator, count: number) => async () => {
  for (let index = 0; index < count; index++) sink[index & 1023] = await tickets.next();
};

/** In microseconds. The event loop turns now and then, as it does in a server. */
async function latency(tickets: TicketGenerator, count: number, percentile: number): Promise<number> {
  const histogram = createHistogram();
  for (let index = 0; index < count; index++) {
    const start = performance.now();
    sink[0] = await tickets.next();
    histogram.record(Math.ceil((performance.now() - start) * 1e6) || 1);
    if (index % 100 === 0) await yieldToEvents();
  }
  return histogram.percentile(percentile) / 1000;
}

export async function* ticketLines(url: string | undefined): AsyncGenerator<Line> {
  const folder = mkdtempSync(join(tmpdir(), 'keyflake-bench-'));
  const database = parseDatabaseUrl(url ?? `sqlite:${join(folder, 'tickets.db')}`);
  const { store, close } = await openStore(database);
  const counter = (strict: boolean) => createTickets({ store, name: 'keyflake-bench', strict });
  try {
    yield compare(
      { what: `tickets in blocks, on ${database.kind}`, against: 'a round trip for each', target: 1000 },
      { ours: FROM_BLOCKS, theirs: ROUND_TRIPS, rounds: 5 },
      { run: taking(counter(false), FROM_BLOCKS) },
      { run: taking(counter(true), ROUND_TRIPS) },
    );
    const [tail, trip] = [
      await latency(counter(false), FROM_BLOCKS, 99.9),
      await latency(counter(true), ROUND_TRIPS, 50),
    ];
    yield {
      what: 'tickets in blocks, p99.9 from cold',
      ours: `${tail.toFixed(1)} µs`,
      against: 'a median round trip',
      theirs: `${trip.toFixed(0)} µs`,
      ratio: trip / tail,
      target: 10,
    };
  } finally {
    await close();
    rmSync(folder, { recursive: true });
  }
}
