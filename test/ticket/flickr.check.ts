import { addFlickrServer, flickrTickets } from 'keyflake/flickr';
import mysql from 'mysql2/promise';
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { startMysqld } from '../../cli/bench/servers/mysqld.js';
import { sql } from '../support/databases.js';
import {
  expectAscending,
  expectDistinct,
  faultyLink,
  recordEvents,
  times,
  typed,
} from '../support/helpers.js';
import { locate } from '../support/servers.js';

const table = (name = 'Tickets64') =>
  `CREATE TABLE ${name} (id bigint(20) unsigned NOT NULL auto_increment, stub char(1) NOT NULL default '', PRIMARY KEY (id), UNIQUE KEY stub (stub))`;

describe.runIf(locate('mysqld'))("Flickr's ticket servers", () => {
  let servers = [];
  let a;
  let b;
  let c;

  const setShare = (server, increment, offset) =>
    sql(
      server.url,
      `SET PERSIST auto_increment_increment = ${increment}, PERSIST auto_increment_offset = ${offset}`,
    );

  function poolOf({ url }) {
    const pool = mysql.createPool(url);
    onTestFinished(() => pool.end().catch(() => {}));
    return pool;
  }

  async function open(list = [a, b], options = {}) {
    const tickets = await flickrTickets({ servers: list.map(poolOf), timeoutMs: 10_000, ...options });
    onTestFinished(() => tickets.close());
    return tickets;
  }

  /** Takes tickets from each client without a break. A failed call fails `stop`. */
  function load(clients, taken = []) {
    let running = true;
    const loops = Promise.all(
      clients.map(async (client) => {
        while (running) taken.push(await client.next());
      }),
    );
    loops.catch(() => {});
    return {
      taken,
      until(wanted) {
        const from = taken.length;
        return expect.poll(() => wanted(taken.slice(from))).toBe(true);
      },
      async stop() {
        running = false;
        await loops;
        expectDistinct(taken, taken.length);
      },
    };
  }

  const isEven = (ticket) => ticket % 2n === 0n;
  const many = (tickets) => tickets.length > 200;

  beforeAll(async () => {
    servers = await Promise.all(times(3, () => startMysqld()));
    [a, b, c] = servers;
  });
  afterAll(() => Promise.all(servers.map((server) => server.stop())));
  beforeEach(async () => {
    for (const [index, server] of servers.entries()) {
      await sql(server.url, 'DROP TABLE IF EXISTS Tickets64');
      await (server === c
        ? setShare(c, 1, 1)
        : setShare(server, 2, index + 1).then(() => sql(server.url, table())));
    }
  });

  test('take turns, odd and even, beside a client of the original scheme', async () => {
    const tickets = await open();
    expect([await tickets.next(), await tickets.next(), ...(await tickets.nextBatch(3))]).toEqual([
      1n,
      2n,
      3n,
      5n,
      7n,
    ]);
    expect((await sql(a.url, "REPLACE INTO Tickets64 (stub) VALUES ('a')")).insertId).toBe(9);
    expectDistinct([9n, ...(await tickets.nextBatch(3000))], 3001);
    expect(await sql(a.url, 'SELECT stub FROM Tickets64')).toEqual([{ stub: 'a' }]);
  });

  test('ascend on one server, in a table of any name', async () => {
    await sql(c.url, table('`odd ``name`'));
    const tickets = await open([c], { table: 'odd `name' });
    expectAscending([await tickets.next(), ...(await tickets.nextBatch(1200)), await tickets.next()]);
    await expect(open([c])).rejects.toEqual(typed('TICKET_SERVER_MISCONFIGURED', /no table `Tickets64`/));
  });

  test('fail no call with 16 connections, though InnoDB deadlocks', async () => {
    const deadlocks = async () =>
      (
        await sql(a.url, "SELECT count FROM information_schema.innodb_metrics WHERE name = 'lock_deadlocks'")
      )[0].count;
    const before = await deadlocks();
    const clients = await Promise.all(times(16, () => open([a])));
    const taken = [];
    await Promise.all(
      clients.map(async (client, index) => {
        for (let call = 0; call < 100; call++) taken.push(...(await client.nextBatch(1 + (index % 2) * 2)));
      }),
    );
    expectDistinct(taken, 3200);
    expect(await deadlocks()).not.toBe(before);
  });

  test('are exact above 2^53 and 2^63, and end in an error', async () => {
    const tickets = await open([a]);
    for (const base of [2n ** 53n, 2n ** 63n]) {
      await sql(a.url, `REPLACE INTO Tickets64 VALUES (${base + 1n}, 'a')`);
      expect(await tickets.nextBatch(2)).toEqual([base + 3n, base + 5n]);
    }
    await sql(a.url, `REPLACE INTO Tickets64 VALUES (${2n ** 64n - 1n}, 'a')`);
    await expect(tickets.next()).rejects.toEqual(typed('COUNTER_EXHAUSTED'));
  });

  test('a 32-bit table at its maximum does not hand that ticket out again', async () => {
    await sql(c.url, table('Tickets32').replace('bigint(20)', 'int'));
    await sql(c.url, "REPLACE INTO Tickets32 VALUES (4294967293, 'a')");
    await expect((await open([c], { table: 'Tickets32' })).nextBatch(5)).rejects.toEqual(
      typed('COUNTER_EXHAUSTED'),
    );
    await sql(c.url, "REPLACE INTO Tickets32 VALUES (4294967295, 'a')");
    await expect((await open([c], { table: 'Tickets32' })).next()).rejects.toEqual(
      typed('COUNTER_EXHAUSTED'),
    );
  });

  test('carry on when one is killed, and use it again when it returns', async () => {
    const events = recordEvents();
    const run = load(await Promise.all(times(4, () => open())));
    await run.until(many);
    await b.kill('SIGKILL');
    await run.until(many);
    expect(isEven(await (await open()).next())).toBe(false);
    await b.start();
    await run.until((tickets) => many(tickets.filter(isEven)));
    await run.stop();
    expect(new Set(events.map((event) => event.type))).toEqual(
      new Set(['ticket-server-down', 'ticket-server-up']),
    );
  });

  test('carry on when one hangs, and fail by name when all do', async () => {
    const links = [await faultyLink(a.url), await faultyLink(b.url)];
    const tickets = await open(links, { timeoutMs: 1500 });
    const run = load([tickets]);
    links[0].hung = true;
    await run.until(many);
    links[0].hung = false;
    await run.until((taken) => !taken.every(isEven));
    await run.stop();
    for (const link of links) link.hung = true;
    await expect(tickets.next()).rejects.toEqual(typed('STORE_TIMEOUT', /No ticket server/));
  });

  test.each([
    [2, 1],
    [1, 1],
    [3, 2],
    [4, 3],
    [2, 4],
  ])('refuse a second server with increment %i and offset %i', async (increment, offset) => {
    await setShare(b, increment, offset);
    await expect(open()).rejects.toEqual(typed('TICKET_SERVER_MISCONFIGURED', /auto_increment_offset/));
  });

  test('refuse one that comes back misconfigured, even while the other is out of reach', async () => {
    const events = recordEvents();
    const run = load([await open()]);
    await run.until(many);
    await sql(b.url, 'SET PERSIST_ONLY auto_increment_offset = 1');
    await b.kill('SIGKILL');
    await b.start();
    await expect.poll(() => events.at(-1)?.error).toEqual(typed('TICKET_SERVER_MISCONFIGURED'));
    await run.until((tickets) => many(tickets) && !tickets.some(isEven));
    await run.stop();
    const unreachable = Object.assign(await faultyLink(a.url), { refusing: true });
    await expect(open([unreachable, b])).rejects.toEqual(
      typed('TICKET_SERVER_MISCONFIGURED', /latest ticket/),
    );
  });

  test('refuse one that has lost writes', async () => {
    const tickets = await open([a]);
    await tickets.nextBatch(10);
    await sql(a.url, 'TRUNCATE Tickets64');
    for (let call = 0; call < 20; call++)
      await expect(tickets.next()).rejects.toEqual(typed('TICKET_SERVER_MISCONFIGURED', /lost writes/));
  });

  test('a server is added and another removed under load', async () => {
    const old = load(await Promise.all(times(4, () => open())));
    await old.until(many);
    let donor;
    const pools = [a, b].map(poolOf);
    const shares = await addFlickrServer({
      servers: pools,
      add: poolOf(c),
      async reconnectOtherClients(pool) {
        donor = pool;
      },
    });
    expect(donor).toBe(pools[0]);
    expect(shares).toMatchObject([
      { increment: 4, offset: 1 },
      { increment: 4, offset: 3 },
    ]);

    const widened = load(await Promise.all(times(4, () => open([a, b, c]))), old.taken);
    await widened.until((tickets) => many(tickets.filter((ticket) => ticket % 4n === 3n)));
    const narrowed = load([await open([a, c])], old.taken);
    await Promise.all([old.stop(), widened.stop()]);
    await Promise.all([a, b].map((server) => server.kill()));
    await narrowed.until(many);
    await Promise.all([a, b].map((server) => server.start()));
    await narrowed.until((tickets) => tickets.some((ticket) => ticket % 4n === 1n));
    await narrowed.stop();
    await expect(addFlickrServer({ servers: [poolOf(a)], add: poolOf(c) })).rejects.toEqual(
      typed('TICKET_SERVER_MISCONFIGURED', /already/),
    );
  });
});
