// Inserts orders until it is told to stop, and tells its parent about each attempt.
import { setTimeout as sleep } from 'node:timers/promises';
import { KeyflakeError } from 'keyflake';
import { Order, openShop } from './shop.js';

const [name, behindMs] = process.argv.slice(2);
const trueNow = Date.now;
Date.now = () => trueNow() - Number(behindMs);

let running = true;
process.once('message', () => {
  running = false;
});

const shop = await openShop(process.env.KEYFLAKE_DEMO_URL as string);
while (running && process.connected) {
  try {
    await shop.manager.save(Order, { process: name, lines: [{ quantity: 1 }, { quantity: 2 }] });
    process.send?.('saved');
  } catch (error) {
    // The killed process keeps its worker id until its lease has run out.
    if (error instanceof KeyflakeError && error.code === 'WORKERS_EXHAUSTED') await sleep(100);
    else if (/unique|duplicate/i.test(String(error))) process.send?.('collision');
    else throw error;
  }
  await sleep(5);
}
await shop.destroy();
if (process.connected) process.disconnect?.();
