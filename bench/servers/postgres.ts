import { execFile, execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { chownSync, mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { freePort, launch, type ThrowawayServer } from './throwaway-server.js';

/** Starts the `postgres` on the PATH, with a random password. */
export async function startPostgres(settings: string[] = []): Promise<ThrowawayServer> {
  const folder = mkdtempSync(join(tmpdir(), 'keyflake-postgres-'));
  const port = await freePort();
  const password = randomBytes(12).toString('hex');
  const [data, passwordFile] = [join(folder, 'data'), join(folder, 'password')];
  writeFileSync(passwordFile, password);
  const options = { cwd: folder, ...unprivilegedUser(folder) };
  return launch(
    {
      folder,
      url: `postgres://postgres:${password}@127.0.0.1:${port}/postgres`,
      command: 'postgres',
      args: ['-D', data, '-h', '127.0.0.1', '-p', `${port}`, '-k', folder, ...settings],
      options,
      ready: /ready to accept connections/,
      stopSignal: 'SIGQUIT',
    },
    () =>
      promisify(execFile)(
        'initdb',
        [
          '-D',
          data,
          '-U',
          'postgres',
          '-A',
          'scram-sha-256',
          `--pwfile=${passwordFile}`,
          '-E',
          'UTF8',
          '--no-locale',
          '--no-sync',
        ],
        options,
      ),
  );
}

/** PostgreSQL refuses to run as root. */
function unprivilegedUser(folder: string): { uid?: number; gid?: number } {
  if (process.getuid?.() !== 0) return {};
  const idOf = (flag: string) => Number(execFileSync('id', [flag, 'nobody']));
  const user = { uid: idOf('-u'), gid: idOf('-g') };
  chownSync(folder, user.uid, user.gid);
  return user;
}
