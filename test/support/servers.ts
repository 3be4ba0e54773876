import { execFile } from 'node:child_process';
import { existsSync, mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir, userInfo } from 'node:os';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { freePort, launch } from '../../bench/servers/throwaway-server.js';

export function locate(program) {
  return process.env.PATH.split(delimiter)
    .map((folder) => join(folder, program))
    .find(existsSync);
}

export async function startMariadb() {
  const folder = mkdtempSync(join(tmpdir(), 'keyflake-mariadb-'));
  const port = await freePort();
  const common = ['--no-defaults', `--datadir=${folder}/data`, `--user=${userInfo().username}`];
  writeFileSync(`${folder}/init.sql`, 'CREATE DATABASE IF NOT EXISTS keyflake;\n');
  return launch(
    {
      folder,
      url: `mysql://root@127.0.0.1:${port}/keyflake`,
      command: 'mariadbd',
      args: [
        ...common,
        '--bind-address=127.0.0.1',
        `--port=${port}`,
        `--socket=${folder}/socket`,
        `--init-file=${folder}/init.sql`,
      ],
      ready: /ready for connections/,
      stopSignal: 'SIGKILL',
    },
    () =>
      promisify(execFile)('mariadb-install-db', [
        ...common,
        '--auth-root-authentication-method=normal',
        '--skip-test-db',
      ]),
  );
}
