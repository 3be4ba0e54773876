import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { projectScratchFolder } from '../support/databases.js';
import { simulate } from './simulate.js';

const SEEDS = 400;

const load = async (src) => ({
  ...(await import(join(src, 'snowflake/leased.ts'))),
  ...(await import(join(src, 'ticket/tickets.ts'))),
});

async function problemsIn(src) {
  const code = await load(src);
  const problems = [];
  for (let seed = 0; seed < SEEDS; seed++) {
    const { problem } = await simulate(seed, code);
    if (problem) problems.push(`seed ${seed}: ${problem}`);
  }
  return problems;
}

test(`no id repeats, generators ascend and ids flow again, in ${SEEDS} seeds`, async () => {
  expect(await problemsIn(resolve('src'))).toEqual([]);
});

test('a seed replays exactly', async () => {
  const code = await load(resolve('src'));
  const first = await simulate(7, code);
  expect(await simulate(7, code)).toEqual(first);
  expect(await simulate(8, code)).not.toEqual(first);
});

test.each([
  [
    'mints before its write is acknowledged',
    'lease/lease.ts',
    /const acknowledged = await (.*);/,
    '$1.catch(() => {}); const acknowledged = true;',
  ],
  ['releases without the token', 'lease/lease.ts', ' || current.token !== grant.token', ''],
  ["ignores its range's end", 'snowflake/sequencer.ts', 'tick > this.lastAllowed', 'false'],
  ["releases below its range's start", 'lease/lease.ts', 'Math.max(grant.from, usedUntil)', 'usedUntil'],
])('a copy of the source that %s is caught', async (name, file, sound, broken) => {
  const copy = projectScratchFolder();
  cpSync('src', copy, { recursive: true });
  const source = readFileSync(join(copy, file), 'utf8');
  expect(source).toMatch(sound);
  writeFileSync(join(copy, file), source.replace(sound, broken));
  const repeats = (await problemsIn(copy)).filter((problem) => problem.includes('repeated'));
  console.info(`${name}: a repeat in ${repeats.length} of ${SEEDS} seeds`);
  expect(repeats).not.toEqual([]);
});
