import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import Database from 'better-sqlite3';
import { startReplicaSet } from '../../bench/servers/mongod.js';
import { startMysqld } from '../../bench/servers/mysqld.js';
import { startPostgres } from '../../bench/servers/postgres.js';

const killable = (start) => async () => {
  const server = await start();
  return {
    url: server.url,
    stop: () => server.stop(),
    async outage(ms) {
      await server.kill('SIGKILL');
      await sleep(ms);
      await server.start();
    },
  };
};

export const DATABASES = {
  // SQLite has no server. It dies with each killed process, and its outage is a lock that is not let go.
  sqlite: async (folder) => ({
    url: `sqlite:${join(folder, 'chaos.db')}`,
    stop: async () => {},
    async outage(ms) {
      const db = new Database(join(folder, 'chaos.db.keyflake'), { timeout: 30_000 });
      db.exec('BEGIN EXCLUSIVE');
      await sleep(ms);
      db.close();
    },
  }),
  mysql: killable(startMysqld),
  postgres: killable(startPostgres),
  // Connected directly, the driver also talks to a restarted server that is not yet primary.
  mongodb: killable(async () => (await startReplicaSet()).primary()),
  async 'mongodb-failover'() {
    const { url, primary, stop } = await startReplicaSet(3);
    return {
      url,
      stop,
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
