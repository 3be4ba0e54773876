// Servers of their own are restarted, and started from a snapshot of their disk.
import { execFileSync } from 'node:child_process';
import { createTickets } from 'keyflake';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startMongod } from '../../cli/bench/servers/mongod.js';
import { startMysqld } from '../../cli/bench/servers/mysqld.js';
import { startPostgres } from '../../cli/bench/servers/postgres.js';
import { scratchFolder, storeAt } from '../support/databases.js';
import { expectDistinct, recordEvents } from '../support/helpers.js';
import { locate, startMariadb } from '../support/servers.js';

const SERVERS = {
  postgres: { start: startPostgres, cleanStop: 'SIGINT' },
  mysqld: { start: startMysqld, cleanStop: 'SIGTERM' },
  mariadbd: { start: startMariadb, cleanStop: 'SIGTERM' },
  mongod: { start: () => startMongod([]), cleanStop: 'SIGTERM' },
};

const ticketsAt = async ({ url }, strict) =>
  createTickets({ store: await storeAt(url), name: `${strict}`, strict });

describe.each(Object.keys(SERVERS).filter(locate))('%s', (program) => {
  async function start() {
    const server = await SERVERS[program].start();
    onTestFinished(() => server.stop());
    return server;
  }

  test('leaves no gap in strict tickets over a clean restart, nor in blocks where it can tell one from a crash', async () => {
    const [server, events] = [await start(), recordEvents()];
    const running = await ticketsAt(server, true);
    await Promise.all([running.next(), (await ticketsAt(server, false)).next()]);
    await server.kill(SERVERS[program].cleanStop);
    await new Promise((resolve) => setTimeout(resolve, 1000));
    await server.start();
    expect([await running.next(), await (await ticketsAt(server, true)).next()]).toEqual([2n, 3n]);
    const causes = new Set(events.flatMap(({ cause }) => cause ?? []));
    const [block, wanted] = [
      await (await ticketsAt(server, false)).next(),
      program === 'postgres' ? [17n, []] : [5017n, ['restart']],
    ];
    expect([block, [...causes]]).toEqual(wanted);
    expect(await createTickets({ store: await storeAt(server.url), name: 'new' }).next()).toBe(1n);
  });

  test('repeats no ticket of a block after a snapshot of its disk is restored', async () => {
    const [server, snapshot] = [await start(), `${scratchFolder()}/disk`];
    const taken = [await (await ticketsAt(server, false)).next()];
    server.setFrozen(true);
    execFileSync('cp', ['-a', server.folder, snapshot]);
    server.setFrozen(false);
    taken.push(...(await (await ticketsAt(server, false)).nextBatch(100)));
    await server.kill();
    execFileSync('sh', ['-c', 'sleep 1 && rm -r "$1" && cp -a "$2" "$1"', 'sh', server.folder, snapshot]);
    await server.start();
    taken.push(...(await (await ticketsAt(server, false)).nextBatch(100)));
    expectDistinct(taken, 201);
  });
});
