// Runs many seeds of the simulation on a folder of source.
import { join } from 'node:path';
import { simulate } from './simulate.js';

export const SEEDS = 1200;

export const load = async (src) => ({
  ...(await import(join(src, 'snowflake/leased.ts'))),
  ...(await import(join(src, 'ticket/tickets.ts'))),
});

export async function firstProblemIn(src, wanted = /./, first = 0) {
  const code = await load(src);
  for (let seed = first; seed < first + SEEDS; seed++) {
    const { problem } = await simulate(seed, code);
    if (problem?.match(wanted)) return `seed ${seed}: ${problem}`;
  }
  return undefined;
}
