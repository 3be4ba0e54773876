import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import Database from 'better-sqlite3';
import { startReplicaSet } from '../../cli/bench/servers/mongod.js';
import { startMysqld } from '../../cli/bench/servers/mysqld.js';
import { startPostgres } from '../../cli/bench/servers/postgres.js';
import { startPgbouncer } from '../support/servers.js';

function crashing(server, url = server.url) {
  return {
    url,
    async outage(ms) {
      await server.kill('SIGKILL');
      await sleep(ms);
      await server.start();
    },
  };
}

/** Each takes a function that registers what must be stopped afterwards, and a scratch folder. */
export const DATABASES = {
  // SQLite has no server. It dies with each killed process, and its outage is a lock that is not let go.
  sqlite: async (_, folder) => ({
    url: `sqlite:${join(folder, 'chaos.db')}`,
    async outage(ms) {
      const db = new Database(join(folder, 'chaos.db.keyflake'), { timeout: 30_000 });
      db.exec('BEGIN EXCLUSIVE');
      await sleep(ms);
      db.close();
    },
  }),
  mysql: async (own) => crashing(own(await startMysqld())),
  postgres: async (own) => crashing(own(await startPostgres())),
  // Transaction mode with a few short-lived connections, before a server that acknowledges early.
  async pgbouncer(own) {
    const server = own(await startPostgres(['-c', 'synchronous_commit=off', '-c', 'wal_writer_delay=10s']));
    return crashing(server, own(await startPgbouncer(server.url, 3, 'server_lifetime = 1')).url);
  },
  // Connected directly, the driver also talks to a restarted server that is not yet primary.
  mongodb: async (own) => crashing(await own(await startReplicaSet()).primary()),
  async 'mongodb-failover'(own) {
    const { url, primary } = own(await startReplicaSet(3));
    return {
      url,
      async outage() {
        const old = await primary();
        await old.kill('SIGKILL');
        // It stays down until another has taken over.
        await primary();
        await old.start();
      },
    };
  },
};
