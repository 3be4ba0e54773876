import { spawnSync } from 'node:child_process';
import { MongoMemoryReplSet } from 'mongodb-memory-server-core';
import { startMysqld } from '../../cli/bench/servers/mysqld.js';
import { startPostgres } from '../../cli/bench/servers/postgres.js';
import { locate, startMariadb } from './servers.js';

async function startReplicaSet() {
  process.env.MONGOMS_RUNTIME_DOWNLOAD = 'false';
  process.env.MONGOMS_SYSTEM_BINARY_VERSION_CHECK = 'false';
  const [, version] = /v(\S+)/.exec(`${spawnSync('mongod', ['--version']).stdout}`.replace('db version', ''));
  const set = await MongoMemoryReplSet.create({
    binary: { systemBinary: locate('mongod'), version },
    instanceOpts: [{ launchTimeout: 120_000 }],
    replSet: { count: 1, ip: '127.0.0.1' },
  });
  return { url: set.getUri(), stop: () => set.stop() };
}

const SERVERS = {
  mysql: { program: 'mysqld', start: startMysqld },
  mariadb: { program: 'mariadbd', start: startMariadb },
  postgres: { program: 'postgres', start: startPostgres },
  mongodb: { program: 'mongod', start: startReplicaSet },
};

export default async function setUp() {
  const started = [];
  const skipped = [];
  const stopAll = () => Promise.all(started.map((server) => server.stop()));
  const outcomes = await Promise.allSettled(
    Object.entries(SERVERS).map(async ([kind, { program, start }]) => {
      const variable = `KEYFLAKE_${kind.toUpperCase()}_URL`;
      if (!locate(program)) {
        skipped.push(
          process.env[variable]
            ? `${kind} suites that start and kill their own server: put ${program} on the PATH.`
            : `${kind}: put ${program} on the PATH, or set ${variable} to a server where databases may be created.`,
        );
      } else if (!process.env[variable]) {
        const server = await start();
        started.push(server);
        process.env[variable] = server.url;
      }
    }),
  );
  if (!locate('pgbouncer')) skipped.push('PgBouncer suites: put pgbouncer on the PATH.');
  // It is no program to install, so CI meets this by running on a newer Node as well.
  const lacking = process.getBuiltinModule('node:sqlite')
    ? ''
    : 'SKIPPED node:sqlite: use Node 22.16 or later.';
  const notice = skipped.map((line) => `SKIPPED ${line}`).join('\n');
  const failure = outcomes.find((outcome) => outcome.status === 'rejected')?.reason;
  if (failure || (notice && process.env.CI)) {
    await stopAll();
    throw failure ?? new Error(`No suite may be skipped in CI.\n${notice}`);
  }
  return async () => {
    await stopAll();
    if (notice || lacking) console.warn(`\n${notice}\n${lacking}\n`);
  };
}
