import { resolve } from 'node:path';
import { expect, test } from 'vitest';
import { times } from '../support/helpers.js';
import { SCENARIOS } from './scenarios.js';
import { firstProblemIn, load, SEEDS } from './search.js';
import { simulate } from './simulate.js';

test(`no id repeats, generators ascend and ids flow again, in ${SEEDS} seeds`, async () => {
  expect(await firstProblemIn(resolve('src'))).toBeUndefined();
});

test('two primaries stop tickets', async () => {
  const code = await load(resolve('src'));
  const first = SCENARIOS.findIndex(({ staysDown }) => staysDown);
  const outcomes = await Promise.all(times(20, (round) => simulate(first + round * SCENARIOS.length, code)));
  expect(outcomes.filter(({ wasStopped }) => wasStopped).length).toBeGreaterThan(10);
});

test('an old primary does not give away a lease that its holder renews on the new one', async () => {
  expect((await simulate(28_814, await load(resolve('src')))).problem).toBeUndefined();
});

test('a seed replays exactly', async () => {
  const code = await load(resolve('src'));
  const first = await simulate(7, code);
  expect(await simulate(7, code)).toEqual(first);
  expect(await simulate(8, code)).not.toEqual(first);
});
