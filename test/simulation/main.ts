// npm run simulate [-- --seeds 100000 --from 0]
import { parseArgs } from 'node:util';
import { leaseSnowflakeOn } from '../../src/snowflake/leased.js';
import { createTicketsOn } from '../../src/ticket/tickets.js';
import { simulate } from './simulate.js';

const { values } = parseArgs({
  options: { seeds: { type: 'string', default: '100000' }, from: { type: 'string', default: '0' } },
});
const [from, seeds] = [Number(values.from), Number(values.seeds)];
if (!Number.isInteger(from) || !(seeds >= 1)) throw new Error('--seeds and --from take whole numbers.');

// Most of the time would otherwise go on the stack traces of expected errors.
Error.stackTraceLimit = 0;
let [ids, losses, stops] = [0, 0, 0];
for (let seed = from; seed < from + seeds; seed++) {
  const result = await simulate(seed, { leaseSnowflakeOn, createTicketsOn });
  if (result.problem) {
    console.error(
      `Seed ${seed} failed: ${result.problem}.\nReplay it with: npm run simulate -- --from ${seed} --seeds 1`,
    );
    process.exit(1);
  }
  ids += result.ids;
  losses += result.losses;
  stops += Number(result.wasStopped);
  if ((seed + 1) % 10_000 === 0) console.log(`${seed + 1 - from} seeds`);
}
console.log(
  `${seeds} seeds, ${losses} lossy failovers and ${ids} ids: none repeated, and every generator ascended. Two primaries stopped tickets in ${stops} seeds; in all other scenarios, ids flowed again.`,
);
