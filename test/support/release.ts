import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { resolve } from 'node:path';

export const RELEASES = { '1.0.0': 'a3dc125', '1.1.0': '87c435f', '1.2.0': 'dde7a74' };

/** The folder of a release, built from its commit, so `npm test` must not use it. It lies in the checkout, so that it finds our packages. */
export function builtRelease(version) {
  const folder = resolve(`.cache/release-${version}`);
  if (existsSync(folder)) return folder;
  mkdirSync('.cache', { recursive: true });
  const building = mkdtempSync(`${folder}-`);
  try {
    execFileSync('git', ['archive', '--output', `${building}/source.tar`, RELEASES[version]]);
    execFileSync('tar', ['-xf', 'source.tar'], { cwd: building });
    symlinkSync(resolve('node_modules'), `${building}/node_modules`);
    execFileSync('npm', ['run', 'build'], { cwd: building });
    if (!existsSync(folder)) renameSync(building, folder);
  } finally {
    rmSync(building, { recursive: true, force: true });
  }
  return folder;
}
