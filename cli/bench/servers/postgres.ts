// A throwaway PostgreSQL, for benchmarks and tests.
import { execFile, execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { chownSync, mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { freePort, launch, type ServerPlan, type ThrowawayServer } from './throwaway-server.js';

/** Starts the `postgres` on the PATH, with a random password. */
export async function startPostgres(settings: string[] = []): Promise<ThrowawayServer> {
  const password = randomBytes(12).toString('hex');
  const plan = await postgresPlan(password, settings);
  writeFileSync(join(plan.folder, 'password'), password);
  const args = '-D data -U postgres -A scram-sha-256 --pwfile=password -E UTF8 --no-locale --no-sync'.split(
    ' ',
  );
  return launch(plan, () => promisify(execFile)('initdb', args, plan.options));
}

/** A server whose data is still to be put in `data`, in its folder. */
export async function postgresPlan(password: string, settings: string[]) {
  const folder = mkdtempSync(join(tmpdir(), 'keyflake-postgres-'));
  const port = await freePort();
  return {
    folder,
    url: `postgres://postgres:${password}@127.0.0.1:${port}/postgres`,
    command: 'postgres',
    args: ['-D', 'data', '-h', '127.0.0.1', '-p', `${port}`, '-k', folder, ...settings],
    options: { cwd: folder, ...unprivilegedUser(folder) },
    ready: /ready to accept (read-only )?connections/,
    stopSignal: 'SIGQUIT',
  } satisfies ServerPlan;
}

/** PostgreSQL refuses to run as root. */
export function unprivilegedUser(folder: string): { uid?: number; gid?: number } {
  if (process.getuid?.() !== 0) return {};
  const idOf = (flag: string) => Number(execFileSync('id', [flag, 'nobody']));
  const user = { uid: idOf('-u'), gid: idOf('-g') };
  chownSync(folder, user.uid, user.gid);
  return user;
}
