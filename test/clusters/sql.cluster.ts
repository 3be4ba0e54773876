import { setTimeout as sleep } from 'node:timers/promises';
import { inspect } from 'node:util';
import { createTickets } from 'keyflake';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { Fleet } from '../chaos/fleet.js';
import { tally } from '../chaos/tally.js';
import { BILLS, OPENERS } from '../gapless/bills.js';
import { refusal } from '../migrate/support.js';
import { addDefault, numbers } from '../sql-keys/support.js';
import { sql, storeAt } from '../support/databases.js';
import { doctor } from '../support/doctor.js';
import { expectDistinct, recordEvents, times, typed } from '../support/helpers.js';
import { builtRelease } from '../support/release.js';
import { CLUSTERS } from './clusters.js';

const TICKETS = {
  'in blocks': {},
  strict: { strict: true },
  scoped: { scope: 'tenant' },
  gapless: { scope: 'tenant', gapless: true },
};
const strictAt = async (url) => createTickets({ store: await storeAt(url), name: 'c', strict: true });

describe.each(['group-one-primary', 'group-multi-primary', 'galera'])('%s', (name) => {
  const servers = [];
  let cluster;
  let databases = 0;
  beforeAll(async () => {
    cluster = await CLUSTERS[name]((server) => servers.unshift(server) && server);
  }, 300_000);
  afterAll(() => Promise.all(servers.map((server) => server.stop())));

  /** The address of a new database on each node. */
  async function database(statements = []) {
    const made = `shop${databases++}`;
    const urls = cluster.urls.map((url) => url.replace('/keyflake', `/${made}`));
    await sql(cluster.urls[0], `CREATE DATABASE ${made}`);
    for (const statement of [...statements, 'CREATE TABLE last (id INT PRIMARY KEY)'])
      await sql(urls[0], statement);
    for (const url of urls) await expect.poll(() => sql(url, 'SELECT * FROM last')).toEqual([]);
    return urls;
  }

  /** As every program on such a cluster must: of two transactions that write one row, one fails at its commit. */
  async function untilCertified(transaction) {
    for (;;) {
      const error = await transaction().then(
        () => {},
        (thrown) => thrown,
      );
      if (!error) return;
      if (!/deadlock|rollback|during COMMIT|P2034/i.test(inspect(error, { depth: 5 }))) throw error;
      await sleep(Math.random() * 20);
    }
  }

  describe.each(Object.keys(OPENERS))('%s', (orm) => {
    test.each(Object.keys(TICKETS))('tickets, %s, with a writer on each node', async (kind) => {
      const [urls, events] = [await database(BILLS), recordEvents()];
      const { gapless } = TICKETS[kind];
      if (gapless && name === 'group-multi-primary') {
        const bills = await OPENERS[orm]('mysql', urls[0], TICKETS[kind]);
        onTestFinished(bills.close);
        const write = bills.transaction((tx) => tx.insert([{ tenant: 'a' }]));
        return expect(write).rejects.toEqual(typed('UNSUPPORTED', /several primaries/));
      }
      const writers = urls.map(async (url) => {
        const bills = await OPENERS[orm]('mysql', url, TICKETS[kind]);
        onTestFinished(bills.close);
        const insert = (writer) => writer.insert([{ tenant: 'a' }]);
        for (let round = 0; round < 20; round++)
          await (gapless ? untilCertified(() => bills.transaction(insert)) : insert(bills));
      });
      await Promise.all(writers);
      const stored = async () =>
        (await sql(urls[0], 'SELECT number FROM bill ORDER BY number')).map(({ number }) => number);
      await expect.poll(stored).toHaveLength(60);
      expectDistinct(await stored(), 60);
      if (gapless) expect(await stored()).toEqual(times(60, (index) => index + 1));
      expect(events).toEqual([]);
    });
  });

  test('no call for a strict ticket fails, however hard the nodes compete', async () => {
    const takers = (await database()).map(async (url) => {
      const [tickets, taken] = [await strictAt(url), []];
      while (taken.length < 300) taken.push(await tickets.next());
      return taken;
    });
    const taken = (await Promise.all(takers)).flat();
    expectDistinct(taken, 900);
    expect(taken.filter((ticket) => ticket > 5000n)).toEqual([]);
  });

  test('triggers make snowflakes where there is one primary, and are refused elsewhere', async () => {
    const [url] = await database(['CREATE TABLE item (id BIGINT PRIMARY KEY, n INT)']);
    if (name !== 'group-one-primary')
      return expect(await refusal(url, '--table', 'item', '--default', '--no-last-insert-id')).toMatch(
        /two members/,
      );
    await addDefault(url, 'item');
    const direct = cluster.nodes.map((node) => node.url.replace('/keyflake', new URL(url).pathname));
    const members = await sql(
      url,
      'SELECT MEMBER_ID AS id, MEMBER_PORT AS port FROM performance_schema.replication_group_members',
    );
    for (const node of [1, 2, 0]) {
      const { id } = members.find(({ port }) => `${port}` === new URL(direct[node]).port);
      await sql(direct[node], `SELECT group_replication_set_as_primary('${id}')`);
      await Promise.all(times(4, () => sql(direct[node], `INSERT INTO item (n) ${numbers(500)}`)));
    }
    const rowsAt = (each) => sql(each, 'SELECT * FROM item ORDER BY id');
    expect(await rowsAt(url)).toHaveLength(6000);
    for (const each of direct) await expect.poll(() => rowsAt(each)).toEqual(await rowsAt(url));
  });

  test('a restore from a dump is seen', async () => {
    const urls = await database();
    const tickets = await strictAt(urls[0]);
    await tickets.next();
    await sleep(3100);
    for (const step of [
      'RENAME TABLE keyflake_counters TO old',
      'CREATE TABLE keyflake_counters LIKE old',
      'INSERT INTO keyflake_counters SELECT * FROM old',
    ])
      await sql(urls[0], step);
    expect(await tickets.next()).toBe(5002n);
  });

  test('processes of 1.2.0 on one node set off no losses beside new ones on all', async () => {
    const urls = await database();
    const fleet = new Fleet(process.cwd());
    onTestFinished(() => fleet.dispose());
    const lease = { layout: { sequenceBits: 5 }, leaseMs: 1500 };
    const workers = [fleet.start({ root: builtRelease('1.2.0'), urls: [urls[0]], lease, strict: false })];
    await fleet.allWork(workers, 'with the release alone');
    workers.push(...urls.map((url) => fleet.start({ urls: [url], lease })));
    await fleet.allWork(workers, 'side by side');
    await fleet.pause(4000);
    await fleet.shutDown(workers);
    expect([tally(fleet.folder, 'snowflake').repeats, tally(fleet.folder, 'ticket').repeats]).toEqual([0, 0]);
    expect(fleet.events['store-forgot']).toBeUndefined();
  });

  test('what an ordinary account cannot see is told by doctor, and refused where it could repeat keys', async () => {
    const [url] = await database();
    await sql(url, "CREATE USER app IDENTIFIED BY 'pw'");
    await sql(url, `GRANT ALL ON ${new URL(url).pathname.slice(1)}.* TO app`);
    const asApp = url.replace(/\/\/.*@/, '//app:pw@');
    const outcomeOf = async (account) => (await strictAt(account)).next().catch(({ code }) => code);
    const [outcomes, found] = {
      'group-one-primary': [[1n, 2n], []],
      'group-multi-primary': [['STORE_DENIED', 1n], ['warning unseen-quorum The database']],
      galera: [[1n, 2n], ['note unseen-quorum The database']],
    }[name];
    expect([await outcomeOf(asApp), await outcomeOf(url)]).toEqual(outcomes);
    expect(await doctor(asApp)).toEqual({ code: 0, found });
  });

  test('a node that leaves is no loss, and a minority that is forced on is one', async () => {
    const [url] = await database();
    const [survivor, ...others] = cluster.nodes;
    const tickets = await strictAt(url);
    await tickets.next();
    await others[0].kill('SIGTERM');
    expect(await tickets.next()).toBe(2n);
    await others[1].kill();
    await (cluster.forceMembers ?? cluster.forceQuorum)(survivor);
    expect(await tickets.next()).toBe(5003n);
  });
});
