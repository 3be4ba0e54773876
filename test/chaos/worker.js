// Writes snowflakes and tickets to two files until told to stop. Any error without a type ends it.
import { subscribe } from 'node:diagnostics_channel';
import { appendFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { createTickets, KeyflakeError, leaseSnowflake } from 'keyflake';
import { parseDatabaseUrl } from '../../dist/esm/adapters/stores/database-url.js';
import { openStore } from '../../dist/esm/adapters/stores/open.js';

const { url, file, behindMs, lease, batch, strict } = JSON.parse(process.env.CHAOS);
const trueNow = Date.now;
Date.now = () => trueNow() - behindMs;

let running = true;
process.once('disconnect', () => {
  running = false;
});
const tell = (message) => running && process.send(message, () => {});
subscribe('keyflake', ({ type }) => tell({ event: type }));

const { store, close } = await openStore(parseDatabaseUrl(url));
const tickets = createTickets({ store, name: 'chaos', strict, timeoutMs: lease.timeoutMs });
let snowflakes;

async function produce(kind, make) {
  while (running) {
    try {
      const ids = await make();
      appendFileSync(`${file}.${kind}`, BigUint64Array.from(ids));
      tell({ kind, count: ids.length });
    } catch (error) {
      if (!(error instanceof KeyflakeError)) throw error;
      tell({ event: error.code });
    }
    await sleep(40);
  }
}

await Promise.all([
  produce('snowflake', async () => {
    snowflakes ??= await leaseSnowflake({ store, ...lease });
    return snowflakes.nextBatchAsync(batch);
  }),
  produce('ticket', () => tickets.nextBatch(batch / 8)),
]);
await snowflakes?.close();
await close();
