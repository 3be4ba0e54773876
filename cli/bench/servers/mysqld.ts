// A throwaway MySQL or MariaDB, for benchmarks and tests.
import { execFile, spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { freePort, launch, type ThrowawayServer } from './throwaway-server.js';

/** On Debian, `mysqld` is a link to MariaDB's server, which is set up in another way. */
export function mysqldIsMariadb(): boolean {
  return /MariaDB/i.test(`${spawnSync('mysqld', ['--version']).stdout}`);
}

/** Starts the `mysqld` on the PATH, with an empty database and a random root password. */
export async function startMysqld(settings: string[] = []): Promise<ThrowawayServer> {
  if (mysqldIsMariadb()) return startMariadbd(settings, 'mysqld');
  const { plan, common } = await planFor('mysqld', ['--mysqlx=OFF', '--skip-log-bin', ...settings]);
  return launch(plan, () => promisify(execFile)('mysqld', [...common, '--initialize-insecure']));
}

export async function startMariadbd(settings: string[], command: string): Promise<ThrowawayServer> {
  const { plan, common } = await planFor(command, settings);
  const flags = ['--auth-root-authentication-method=normal', '--skip-test-db'];
  return launch(plan, () => promisify(execFile)('mariadb-install-db', [...common, ...flags]));
}

async function planFor(command: string, settings: string[]) {
  const folder = mkdtempSync(join(tmpdir(), 'keyflake-mysql-'));
  const port = await freePort();
  const password = randomBytes(12).toString('hex');
  // An empty defaults file keeps the machine's settings out; --no-defaults would also disable SET PERSIST.
  const [defaults, setUp] = [join(folder, 'my.cnf'), join(folder, 'init.sql')];
  writeFileSync(defaults, '');
  writeFileSync(
    setUp,
    `ALTER USER root@localhost IDENTIFIED BY '${password}';\nDROP USER IF EXISTS root@'127.0.0.1', root@'::1';\nCREATE DATABASE IF NOT EXISTS keyflake;\n`,
  );
  const common = [
    `--defaults-file=${defaults}`,
    `--datadir=${join(folder, 'data')}`,
    // MariaDB deletes the temporary tables that it finds when it starts, also those of another server.
    `--tmpdir=${folder}`,
    ...(process.getuid?.() === 0 ? ['--user=root'] : []),
  ];
  const listen = ['--bind-address=127.0.0.1', `--port=${port}`, `--socket=${join(folder, 'socket')}`];
  const plan = {
    folder,
    // The server is ours and on loopback, so its public key can be taken on trust.
    url: `mysql://root:${password}@127.0.0.1:${port}/keyflake?allowPublicKeyRetrieval=true`,
    command,
    args: [...common, ...listen, `--init-file=${setUp}`, ...settings],
    ready: /ready for connections/,
    stopSignal: 'SIGKILL' as const,
  };
  return { plan, common };
}
