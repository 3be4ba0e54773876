// One process of the load at a chosen rate. It has a lease of its own, and requests come to it at random moments.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { reasonOf } from '../../src/errors.js';
import type { KeyStore } from '../../src/store/key-store.js';
import { rowsOf, timed } from './fill.js';
import { KEYS, type KeyValue } from './keys.js';
import { connectEngine } from './open-engine.js';
import { STORE_METHODS, type WriterMessage, type WriterPlan } from './writers.js';

const REPORT_MS = 100;

const send = (message: WriterMessage) => new Promise((resolve) => process.send?.(message, resolve));

function parentStore(): KeyStore {
  const answers = new Map<number, (result: unknown) => void>();
  process.on('message', ({ id, result }: { id: number; result: unknown }) => answers.get(id)?.(result));
  const methods = STORE_METHODS.map((method) => {
    // The last argument is the call's deadline, which cannot be sent.
    const ask = (...args: unknown[]) =>
      new Promise((resolve) => {
        const id = answers.size;
        answers.set(id, resolve);
        void send({ type: 'store', id, method, args: args.slice(0, -1) });
      });
    return [method, ask];
  });
  return { name: "The benchmark's store", close: async () => {}, ...Object.fromEntries(methods) };
}

async function write({ target, table: name, key, settings, index, rows }: WriterPlan): Promise<void> {
  const { batch, rate = 0, writers, stripeBits } = settings;
  const engine = await connectEngine(target, { ...settings, writers: 1 });
  const table = await engine.openTable(KEYS[key], name);
  const nextKeys = await KEYS[key].start({
    rows,
    stripeBits,
    writer: { store: parentStore(), index, of: writers },
  });
  const go = new Promise((resolve) =>
    process.on('message', (message) => message === 'go' && resolve(message)),
  );
  await send({ type: 'ready' });
  await go;

  let batches: { keys: KeyValue[]; ms: number }[] = [];
  let [due, reportAt] = [performance.now(), 0];
  for (let left = rows; left > 0; left -= batch) {
    due -= (Math.log(1 - Math.random()) * 1000 * batch * writers) / rate;
    if (due > performance.now() + 1) await sleep(due - performance.now());
    const keys = await nextKeys(Math.min(batch, left));
    batches.push({ keys, ms: await timed(table.prepareInsert(rowsOf(keys), 0)) });
    if (left > batch && performance.now() < reportAt) continue;
    await send({ type: 'inserted', batches });
    [batches, reportAt] = [[], performance.now() + REPORT_MS];
  }
  await engine.close();
}

process.on('disconnect', () => process.exit());
const [plan] = await once(process, 'message');
await write(plan).catch((error) => send({ type: 'failed', reason: reasonOf(error) }));
process.exit();
