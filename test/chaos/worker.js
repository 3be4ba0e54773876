// Writes snowflakes and tickets to files until told to stop. Any error without a type ends it.
import { subscribe } from 'node:diagnostics_channel';
import { appendFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

const { root, urls, file, behindMs = 0, lease, batch = 1024, strict } = JSON.parse(process.env.CHAOS);
const { createTickets, decodeSnowflake, KeyflakeError, leaseSnowflake } = await import(
  `${root}/dist/esm/src/index.js`
);
const { parseDatabaseUrl } = await import(`${root}/dist/esm/adapters/stores/database-url.js`);
const { openStore } = await import(`${root}/dist/esm/adapters/stores/open.js`);
const trueNow = Date.now;
Date.now = () => trueNow() - behindMs;

const isRunning = () => process.connected;
const tell = (message) => isRunning() && process.send(message, () => {});
subscribe('keyflake', ({ type }) => tell({ event: type }));

async function produce(kind, path, make) {
  while (isRunning()) {
    try {
      const ids = await make();
      appendFileSync(`${path}.${kind}`, BigUint64Array.from(ids));
      tell({ kind, count: ids.length });
    } catch (error) {
      if (!(error instanceof KeyflakeError)) throw error;
      tell({ event: error.code });
    }
    await sleep(40);
  }
}

async function serve(url, tenant) {
  const { store, close } = await openStore(parseDatabaseUrl(url));
  // Each tenant has a counter of its own, so each is given its own numbers.
  const startAbove = BigInt(tenant) << 40n;
  const tickets = createTickets({ store, name: 'chaos', strict, startAbove, timeoutMs: lease.timeoutMs });
  let snowflakes;
  await Promise.all([
    produce('snowflake', `${file}-${tenant}`, async () => {
      snowflakes ??= await leaseSnowflake({ store, ...lease });
      const ids = await snowflakes.nextBatchAsync(batch);
      if (decodeSnowflake(ids[0], { layout: lease.layout }).time > trueNow() + 2000)
        tell({ event: 'dated-ahead' });
      return ids;
    }),
    produce('ticket', `${file}-${tenant}`, () => tickets.nextBatch(batch / 8)),
  ]);
  await snowflakes?.close();
  await close();
}

await Promise.all(urls.map(serve));
