// Writes bills, rolls a quarter of them back, and may die holding a number.
import { OPENERS } from './bills.js';

const { orm, kind, url, diesAt } = JSON.parse(process.argv[2]);
const bills = await OPENERS[orm](kind, url, { scope: 'tenant', gapless: true });
await bills.transaction(async () => {});
process.send('ready');
await new Promise((resolve) => process.once('message', resolve));

const undo = new Error('undo');
for (let turn = 0; turn < 30; turn++) {
  const write = bills.transaction(async (tx) => {
    await tx.insert([{ tenant: `t${turn % 3}` }, { tenant: `t${(turn + process.pid) % 3}` }]);
    if (turn === diesAt) process.kill(process.pid, 'SIGKILL');
    if (turn % 4 === 0) throw undo;
  });
  // MySQL picks a victim among those who wait for a scope's very first number, if that is rolled back.
  await write.catch((error) => {
    if (error !== undo && !/deadlock/i.test(`${error.message} ${error.cause}`)) throw error;
  });
}
await bills.close();
process.disconnect();
