// Leases a worker id and prints 5,000 ids. It closes neither the generator nor, for SQL, the store.
import { setTimeout as sleep } from 'node:timers/promises';
import { leaseSnowflake } from 'keyflake';
import { parseDatabaseUrl } from '../../dist/esm/adapters/stores/database-url.js';
import { openStore } from '../../dist/esm/adapters/stores/open.js';

const { url, lease, startAt = 0, clock, linger } = JSON.parse(process.argv[2]);
const { store, close } = await openStore(parseDatabaseUrl(url));
await sleep(Math.max(0, startAt - Date.now()));
if (clock) Date.now = () => clock;
const ids = await leaseSnowflake({ store, ...lease });
console.log((await ids.nextBatchAsync(5000)).join('\n'));
if (linger) await sleep(60_000);
// The MongoDB client is the user's, and holds the process open by itself.
if (url.startsWith('mongodb')) await close();
