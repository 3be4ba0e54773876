// Fills a table as fast as the database takes rows.
import { setImmediate as yieldToEvents } from 'node:timers/promises';
import type { BenchTable, Row, Settings } from './engine.js';
import type { BenchKey, KeyValue } from './keys.js';

/** What a load reports as it goes. */
export interface Recorder {
  /** One transaction, and how long it took. */
  batch(keys: KeyValue[], ms: number): void;
  /** Time that the latest `rows` rows cost between them. */
  charge(rows: number, ms: number): void;
  /** Nothing is in flight, so another table may have a turn. */
  rest(): Promise<void>;
}

const CUSTOMERS = 100_000;

export const rowsOf = (keys: KeyValue[]): Row[] =>
  keys.map((key) => ({ key, customer: Math.floor(Math.random() * CUSTOMERS) }));

export async function timed(action: () => unknown): Promise<number> {
  const start = performance.now();
  await action();
  return performance.now() - start;
}

/** Inserts as fast as the database takes them, from this process. */
export async function fillAtFullSpeed(
  table: BenchTable,
  key: BenchKey,
  settings: Settings,
  record: Recorder,
): Promise<void> {
  const nextKeys = await key.start({ rows: settings.rows, stripeBits: settings.stripeBits });
  let [done, settled] = [0, 0];
  while (done < settings.rows) {
    const from = done;
    const inserts: { keys: KeyValue[]; run(): unknown }[] = [];
    while (inserts.length < settings.writers && done < settings.rows) {
      const keys = await nextKeys(Math.min(settings.batch, settings.rows - done));
      inserts.push({ keys, run: table.prepareInsert(rowsOf(keys), inserts.length) });
      done += keys.length;
    }
    const ms = await timed(() =>
      Promise.all(inserts.map(async ({ keys, run }) => record.batch(keys, await timed(run)))),
    );
    record.charge(done - from, ms);
    // A checkpoint is the cost of all the rows since the last one, and not of the batch that meets it.
    const checkpoint = table.dueCheckpoint?.(done === settings.rows);
    if (checkpoint) record.charge(done - settled, await timed(checkpoint));
    if (checkpoint) settled = done;
    // SQLite never yields by itself, and Ctrl-C has to get through.
    await yieldToEvents();
    await record.rest();
  }
}
