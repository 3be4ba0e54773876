// npm run chaos [-- sqlite mysql postgres mongodb mongodb-failover --ids 10000000]
import { parseArgs } from 'node:util';
import { checkChoice, checkInteger } from '../../src/input/options.js';
import { chaos } from './chaos.js';
import { DATABASES } from './databases.js';

const { values, positionals } = parseArgs({
  options: { ids: { type: 'string', default: '10000000' } },
  allowPositionals: true,
});
const wanted = checkInteger('--ids', Number(values.ids), 1, 200_000_000);
const kinds = Object.keys(DATABASES);
const interruption = new AbortController();
process.on('SIGINT', () => interruption.abort());

for (const kind of positionals.length > 0
  ? positionals.map((typed) => checkChoice('A database', typed, kinds))
  : kinds) {
  const { snowflakes, tickets, rounds, events, problems } = await chaos(kind, wanted, interruption.signal);
  console.log(`${kind}: ${rounds} rounds, each of two kills, one stop and one database outage`);
  for (const [name, { ids, repeats, descents }] of Object.entries({ snowflakes, tickets })) {
    console.log(`  ${ids.toLocaleString('en-US')} ${name}, ${repeats} repeated, ${descents} out of order`);
    if (repeats + descents > 0 || ids === 0) problems.push(`${name} broke their promise`);
  }
  console.log(
    `  seen: ${Object.entries(events)
      .map((entry) => entry.join(' '))
      .join(', ')}`,
  );
  for (const problem of problems) console.error(`  FAILED: ${problem}`);
  if (problems.length > 0) process.exitCode = 1;
}
