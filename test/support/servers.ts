import { execFile } from 'node:child_process';
import { existsSync, mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { mysqldIsMariadb, startMariadbd } from '../../cli/bench/servers/mysqld.js';
import { postgresPlan, unprivilegedUser } from '../../cli/bench/servers/postgres.js';
import { freePort, launch } from '../../cli/bench/servers/throwaway-server.js';

/** A `mysqld` that is MariaDB does not count as MySQL. */
export function locate(program) {
  const path = process.env.PATH.split(delimiter)
    .map((folder) => join(folder, program))
    .find(existsSync);
  return path && program === 'mysqld' && mysqldIsMariadb() ? undefined : path;
}

export const startMariadb = (settings = []) => startMariadbd(settings, 'mariadbd');

/** An asynchronous standby of the PostgreSQL server at `primary`. */
export async function startStandby(primary) {
  const plan = await postgresPlan(primary.password, []);
  const args = [
    '--pgdata=data',
    '--write-recovery-conf',
    '--checkpoint=fast',
    '--no-sync',
    `--dbname=${primary}`,
  ];
  return launch(plan, () => promisify(execFile)('pg_basebackup', args, plan.options));
}

/** PgBouncer in transaction mode, with `size` connections to the database at `url`. */
export async function startPgbouncer(url, size, settings = '') {
  const folder = mkdtempSync(join(tmpdir(), 'keyflake-pgbouncer-'));
  const [server, own] = [
    new URL(url),
    Object.assign(new URL(url), { host: `127.0.0.1:${await freePort()}` }),
  ];
  writeFileSync(`${folder}/users`, `"${server.username}" "${decodeURIComponent(server.password)}"`);
  writeFileSync(
    `${folder}/pgbouncer.ini`,
    `[databases]
* = host=${server.hostname} port=${server.port || 5432}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${own.port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users
pool_mode = transaction
default_pool_size = ${size}
server_login_retry = 1
${settings}
`,
  );
  const options = { cwd: folder, ...unprivilegedUser(folder) };
  return launch(
    {
      folder,
      url: own.href,
      command: 'pgbouncer',
      args: ['pgbouncer.ini'],
      options,
      ready: /process up/,
      stopSignal: 'SIGKILL',
    },
    async () => {},
  );
}
