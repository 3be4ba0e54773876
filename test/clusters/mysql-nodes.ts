import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { unprivilegedUser } from '../../cli/bench/servers/postgres.js';
import { freePort, ThrowawayServer } from '../../cli/bench/servers/throwaway-server.js';

const run = promisify(execFile);

const PROGRAMS = {
  mysqld: (common) => ['mysqld', [...common, '--initialize-insecure']],
  mariadbd: (common) => [
    'mariadb-install-db',
    [...common, '--auth-root-authentication-method=normal', '--skip-test-db'],
  ],
};

/**
 * Servers that are set up and not yet started, with one root password and nothing in their binary logs.
 * `settingsOf` is given a node's index and the ports of all.
 */
export async function mysqlNodes(own, command, count, settingsOf) {
  const password = randomBytes(12).toString('hex');
  const ports = [];
  while (ports.length < count) ports.push(await freePort());
  const nodes = ports.map(async (port, index) => {
    const folder = mkdtempSync(join(tmpdir(), 'keyflake-node-'));
    // Galera's transfer of state fails as root.
    const options = { cwd: folder, ...(command === 'mariadbd' && unprivilegedUser(folder)) };
    const asRoot = process.getuid() === 0 && !options.uid ? ['--user=root'] : [];
    const [defaults, setUp] = [join(folder, 'my.cnf'), join(folder, 'init.sql')];
    writeFileSync(defaults, '');
    writeFileSync(
      setUp,
      `SET sql_log_bin = 0 /*M! , wsrep_on = OFF */;\nALTER USER root@localhost IDENTIFIED BY '${password}';\nDROP USER IF EXISTS root@'127.0.0.1', root@'::1';\nCREATE DATABASE IF NOT EXISTS keyflake;\n`,
    );
    const common = [
      `--defaults-file=${defaults}`,
      `--datadir=${join(folder, 'data')}`,
      `--tmpdir=${folder}`,
      ...asRoot,
    ];
    const listen = ['--bind-address=127.0.0.1', `--port=${port}`, `--socket=${join(folder, 'socket')}`];
    const node = own(
      new ThrowawayServer({
        folder,
        url: `mysql://root:${password}@127.0.0.1:${port}/keyflake?allowPublicKeyRetrieval=true`,
        command,
        args: [...common, ...listen, `--init-file=${setUp}`, ...settingsOf(index, ports)],
        options,
        ready: /ready for connections/,
        stopSignal: 'SIGKILL',
      }),
    );
    await run(...PROGRAMS[command](common), options);
    return node;
  });
  return Promise.all(nodes);
}
