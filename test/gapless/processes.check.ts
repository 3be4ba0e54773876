import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { build } from 'esbuild';
import { expect, onTestFinished, test } from 'vitest';
import { describeOn, freshDatabase, projectScratchFolder, SQL, sql } from '../support/databases.js';
import { times } from '../support/helpers.js';
import { BILLS, OPENERS } from './bills.js';

describeOn(SQL, '8 processes, with rollbacks and kills,', (kind) => {
  test.each(Object.keys(OPENERS))('leave each scope numbered 1 to n through %s', async (orm) => {
    const url = await freshDatabase(kind);
    for (const statement of BILLS) await sql(url, statement);
    const outdir = projectScratchFolder();
    const bundling = { bundle: true, splitting: true, packages: 'external', platform: 'node', format: 'esm' };
    await build({ entryPoints: ['test/gapless/worker.ts'], outdir, ...bundling });

    const workers = times(8, (index) =>
      fork(join(outdir, 'worker.js'), [JSON.stringify({ orm, kind, url, diesAt: [0, 7, 20][index] })]),
    );
    onTestFinished(() => void workers.map((worker) => worker.kill()));
    const ended = Promise.all(workers.map((worker) => once(worker, 'exit')));
    await Promise.all(workers.map((worker) => once(worker, 'message')));
    for (const worker of workers) worker.send('go');
    const endings = (await ended).map(([code, signal]) => signal ?? code);
    // The first may lose its fatal turn to a deadlock.
    expect(endings.slice(1)).toEqual(['SIGKILL', 'SIGKILL', 0, 0, 0, 0, 0]);

    for (const tenant of ['t0', 't1', 't2']) {
      const rows = await sql(url, `SELECT number FROM bill WHERE tenant = '${tenant}' ORDER BY number`);
      expect(rows.length).toBeGreaterThan(10);
      expect(rows.map(({ number }) => Number(number))).toEqual(times(rows.length, (index) => index + 1));
    }
  });
});
