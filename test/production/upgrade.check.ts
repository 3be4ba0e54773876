// Release 1.2.0, built from its commit, beside today's code on one store: a rolling deploy.
import { resolve } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Fleet } from '../chaos/fleet.js';
import { tally } from '../chaos/tally.js';
import { describeOn, freshDatabase, SQL } from '../support/databases.js';
import { builtRelease } from '../support/release.js';

describeOn([...SQL, 'mariadb', 'mongodb'], 'processes of this version', (kind) => {
  test('share a store with those of 1.2.0, with no repeat and no loss', async () => {
    const urls = [await freshDatabase(kind)];
    const fleet = new Fleet();
    onTestFinished(() => fleet.dispose());
    // As many worker ids as processes, so that each newcomer takes over from one of the other version.
    const lease = { layout: { sequenceBits: 5 }, workerIds: { max: 3 }, leaseMs: 1500 };
    const roots = [builtRelease('1.2.0'), resolve('.')];
    const start = (version) => fleet.start({ root: roots[version], urls, lease });
    const workers = [0, 0].map(start);
    await fleet.allWork(workers, 'before the deploy');
    workers.push(...[1, 1].map(start));
    await fleet.allWork(workers, 'side by side');
    for (const [index, version] of [
      [0, 1],
      [2, 0],
    ]) {
      await fleet.shutDown([workers[index]]);
      workers[index] = fleet.start({ root: roots[version], urls, lease, behindMs: 3000 });
      await fleet.allWork(workers, 'after a handover');
    }
    await fleet.shutDown(workers);
    for (const ids of ['snowflake', 'ticket'])
      expect(tally(fleet.folder, ids)).toMatchObject({ repeats: 0, descents: 0 });
    expect([fleet.problems, fleet.events['store-forgot'], fleet.events.LAYOUT_MISMATCH]).toEqual([
      [],
      undefined,
      undefined,
    ]);
  });
});
