import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { build } from 'esbuild';
import { d1Store } from 'keyflake/stores';
import { storeSuite } from 'keyflake/testing';
import { Miniflare } from 'miniflare';
import { describe, expect, onTestFinished, test } from 'vitest';
import { suiteTest } from '../support/adapter-suite.js';
import { projectScratchFolder } from '../support/databases.js';
import { succeed, times } from '../support/helpers.js';
import { locate } from '../support/servers.js';

const TWO_ROWS = { numbers: [1, 2], isExact: true };

/** With the built package, as its exports give it under these conditions. */
async function bundle(file, conditions) {
  const options = {
    bundle: true,
    write: false,
    format: 'esm',
    tsconfigRaw: {},
    external: ['node:*', 'bun:*'],
  };
  return (await build({ ...options, entryPoints: [resolve('test/runtimes', file)], conditions }))
    .outputFiles[0].text;
}

if (!locate('bun')) console.warn('SKIPPED bun: put it on the PATH.');
test.runIf(locate('bun') || process.env.CI)(
  'Bun runs the store suite, Drizzle and Kysely on bun:sqlite',
  async () => {
    const cwd = projectScratchFolder();
    writeFileSync(join(cwd, 'main.js'), await bundle('on-bun.js', ['bun']));
    const { checks, ...results } = JSON.parse(await succeed('bun', ['--no-install', 'main.js'], { cwd }));
    expect(checks).toBeGreaterThan(5);
    expect(results).toEqual({ drizzle: TWO_ROWS, kysely: TWO_ROWS });
  },
);

function startWorker(contents) {
  const worker = new Miniflare({
    modules: [{ type: 'ESModule', path: 'main.js', contents }],
    compatibilityDate: '2025-10-01',
    compatibilityFlags: ['nodejs_compat'],
    d1Databases: ['DB'],
    host: '127.0.0.1',
    cf: false,
  });
  onTestFinished(() => worker.dispose());
  return worker;
}

test('workerd runs Drizzle and Kysely on D1, from one request to the next', async () => {
  const worker = startWorker(await bundle('on-workerd.js', ['workerd', 'worker']));
  const ask = async (count) => (await worker.dispatchFetch(`http://127.0.0.1/?count=${count}`)).json();
  expect(await ask(0)).toEqual(TWO_ROWS);
  // The eighth ticket sends for the next block, just as its request ends.
  const answers = [await ask(8), await ask(20), ...(await Promise.all(times(4, () => ask(30))))];
  expect(answers).toMatchObject(times(6, () => ({ isExact: true })));
  expect(answers.flatMap(({ numbers }) => numbers).sort((a, b) => a - b)).toEqual(
    times(148, (index) => index + 1),
  );
});

// On a busy machine, Miniflare's synchronous calls now and then fail an assertion of their own.
describe('D1', { retry: 4 }, () =>
  storeSuite({
    test: suiteTest,
    async open(count) {
      const database = await startWorker('export default {};').getD1Database('DB');
      return times(count, () => d1Store(database));
    },
  }),
);
