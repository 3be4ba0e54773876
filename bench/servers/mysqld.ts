import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { freePort, launch, type ThrowawayServer } from './throwaway-server.js';

/** Starts the `mysqld` on the PATH, with an empty database and a random root password. */
export async function startMysqld(settings: string[] = []): Promise<ThrowawayServer> {
  const folder = mkdtempSync(join(tmpdir(), 'keyflake-mysql-'));
  const port = await freePort();
  const password = randomBytes(12).toString('hex');
  // An empty defaults file keeps the machine's settings out; --no-defaults would also disable SET PERSIST.
  const [defaults, setUp] = [join(folder, 'my.cnf'), join(folder, 'init.sql')];
  writeFileSync(defaults, '');
  writeFileSync(
    setUp,
    `ALTER USER root@localhost IDENTIFIED BY '${password}';\nCREATE DATABASE IF NOT EXISTS keyflake;\n`,
  );
  const common = [
    `--defaults-file=${defaults}`,
    `--datadir=${join(folder, 'data')}`,
    ...(process.getuid?.() === 0 ? ['--user=root'] : []),
  ];
  const listen = [
    '--bind-address=127.0.0.1',
    `--port=${port}`,
    `--socket=${join(folder, 'socket')}`,
    '--mysqlx=OFF',
  ];
  return launch(
    {
      folder,
      // The server is ours and on loopback, so its public key can be taken on trust.
      url: `mysql://root:${password}@127.0.0.1:${port}/keyflake?allowPublicKeyRetrieval=true`,
      command: 'mysqld',
      args: [...common, ...listen, `--init-file=${setUp}`, '--skip-log-bin', ...settings],
      ready: /ready for connections/,
      stopSignal: 'SIGKILL',
    },
    () => promisify(execFile)('mysqld', [...common, '--initialize-insecure']),
  );
}
