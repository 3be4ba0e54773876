// Fills a table from several processes, at a chosen rate.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { KeyflakeError } from '../../src/errors.js';
import { memoryStore } from '../../src/store/memory.js';
import type { BenchTable, Settings, Target } from './engine.js';
import type { Recorder } from './fill.js';
import type { KeyName, KeyValue } from './keys.js';

export interface WriterPlan {
  target: Target;
  table: string;
  key: KeyName;
  settings: Settings;
  index: number;
  rows: number;
}

export const STORE_METHODS = ['readLeases', 'insertLease', 'updateLease', 'advanceCounter'] as const;

export type WriterMessage =
  | { type: 'ready' }
  | { type: 'failed'; reason: string }
  | { type: 'inserted'; batches: { keys: KeyValue[]; ms: number }[] }
  | { type: 'store'; id: number; method: (typeof STORE_METHODS)[number]; args: unknown[] };

/** Has real processes insert at a chosen rate. Their store is in this one, so that no table is left behind. */
export async function fillAtRate(
  target: Target,
  table: BenchTable,
  key: KeyName,
  settings: Settings,
  record: Recorder,
): Promise<void> {
  const store = memoryStore();
  const children = Array.from({ length: settings.writers }, () =>
    // The build puts that file beside the command. In a process group of their own, so that Ctrl-C reaches only us.
    fork(fileURLToPath(new URL('./writer.js', import.meta.url)), {
      serialization: 'advanced',
      detached: true,
    }),
  );
  const ended = Promise.all(children.map((child) => once(child, 'close')));
  let waiting = children.length;
  let chargedAt = 0;

  function charge(batches: { keys: KeyValue[]; ms: number }[]): void {
    for (const { keys, ms } of batches) record.batch(keys, ms);
    record.charge(
      batches.reduce((rows, { keys }) => rows + keys.length, 0),
      performance.now() - chargedAt,
    );
    chargedAt = performance.now();
  }

  async function receive(child: (typeof children)[number], message: WriterMessage): Promise<void> {
    if (message.type === 'failed')
      throw new KeyflakeError('STORE_UNAVAILABLE', `A writer failed: ${message.reason}.`);
    if (message.type === 'store') {
      const result = await (store[message.method] as (...args: unknown[]) => unknown)(...message.args);
      child.send({ id: message.id, result });
    } else if (message.type === 'inserted') charge(message.batches);
    else if (--waiting === 0) {
      chargedAt = performance.now();
      for (const each of children) each.send('go');
    }
  }

  const failed = new Promise<never>((_, reject) => {
    children.forEach((child, index) => {
      child
        .on('error', reject)
        .on('message', (message: WriterMessage) => receive(child, message).catch(reject));
      const rows = Math.floor((settings.rows + index) / children.length);
      child.send({ target, table: table.name, key, settings, index, rows } satisfies WriterPlan);
    });
  });
  await Promise.race([ended, failed]).finally(() => {
    for (const child of children) child.kill('SIGKILL');
    return ended;
  });
}
