import { resolve } from 'node:path';
import { createTickets, leaseSnowflake } from 'keyflake';
import { expect, onTestFinished, test } from 'vitest';
import { Fleet } from '../chaos/fleet.js';
import { tally } from '../chaos/tally.js';
import { describeOn, freshDatabase, SQL, sql, storeAt } from '../support/databases.js';
import { recordWarnings, succeed } from '../support/helpers.js';
import { builtRelease, RELEASES } from '../support/release.js';

const runRelease = (url, ...args) =>
  succeed('node', [`${builtRelease('1.0.0')}/dist/esm/src/cli/main.js`, ...args, '--db', url]);

describeOn([...SQL, 'mariadb', 'mongodb'], 'processes of this version', (kind) => {
  test.each(Object.keys(RELEASES))(
    'share a store with those of %s, with no repeat and no loss',
    async (release) => {
      const urls = [await freshDatabase(kind)];
      const fleet = new Fleet();
      onTestFinished(() => fleet.dispose());
      // As many worker ids as processes, so that each newcomer takes over from one of the other version.
      const lease = { layout: { sequenceBits: 5 }, workerIds: { max: 3 }, leaseMs: 1500 };
      const roots = [builtRelease(release), resolve('.')];
      const workers = [0, 0, 1, 1].map((version) => fleet.start({ root: roots[version], urls, lease }));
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
    },
  );
});

describeOn(['mysql', 'mariadb', 'postgres'], 'the tables of 1.0.0', (kind) => {
  async function accountFor(url, tables) {
    const user = new URL(url).pathname.slice(1).slice(0, 30);
    await sql(url, `CREATE USER ${user} ${kind === 'postgres' ? 'PASSWORD' : 'IDENTIFIED BY'} 'pw'`);
    onTestFinished(() =>
      sql(url, `${kind === 'postgres' ? `DROP OWNED BY ${user};` : ''} DROP USER ${user}`),
    );
    for (const table of tables) await sql(url, `GRANT SELECT, INSERT, UPDATE ON ${table} TO ${user}`);
    return storeAt(url.replace(/\/\/.*@/, `//${user}:pw@`));
  }
  const ticketArgs = ['new', 'ticket', '--counter', 'c'];

  test('open unchanged for an account with no DDL rights, and still open in 1.0.0', async () => {
    const url = await freshDatabase(kind);
    const before = {
      id: await runRelease(url, 'new', 'snowflake'),
      ticket: await runRelease(url, ...ticketArgs),
    };
    const store = await accountFor(url, ['keyflake_leases', 'keyflake_counters']);
    const ids = await leaseSnowflake({ store });
    expect(ids.next()).toBeGreaterThan(BigInt(before.id));
    await ids.close();
    const ticket = await createTickets({ store, name: 'c', strict: true }).next();
    expect([before.ticket, ticket, await runRelease(url, ...ticketArgs)]).toEqual(['1\n', 2n, '3\n']);
  });

  test('serve an account that was given only the counters, with a warning', async () => {
    const url = await freshDatabase(kind);
    await runRelease(url, ...ticketArgs);
    const warnings = recordWarnings();
    const store = await accountFor(url, ['keyflake_counters']);
    expect(await createTickets({ store, name: 'c', strict: true }).next()).toBe(2n);
    expect(warnings).toEqual([expect.stringMatching(/keyflake_leases.*may go unnoticed/)]);
  });
});
