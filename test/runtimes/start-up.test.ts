import { join } from 'node:path';
import { build } from 'esbuild';
import { expect, test } from 'vitest';
import { scratchFolder } from '../support/databases.js';
import { expectDistinct, run, succeed, times } from '../support/helpers.js';

test('importing the root draws no randomness, reads no clock and sets no global', async () => {
  const script = `
    const refuse = () => { throw new Error('work at import'); };
    require('node:crypto').randomFillSync = Date.now = Math.random = globalThis.SharedArrayBuffer = refuse;
    const before = Reflect.ownKeys(globalThis).length;
    require('keyflake');
    console.log(Reflect.ownKeys(globalThis).length - before);`;
  expect(await succeed('node', ['--input-type=commonjs', '-e', script])).toBe('0\n');
});

async function snapshotOf(contents) {
  const cwd = scratchFolder();
  await build({
    stdin: { contents, resolveDir: '.' },
    bundle: true,
    platform: 'node',
    outfile: join(cwd, 'app.cjs'),
  });
  const built = await run('node', ['--snapshot-blob', 'app.blob', '--build-snapshot', 'app.cjs'], { cwd });
  return { built, restore: () => succeed('node', ['--snapshot-blob', 'app.blob'], { cwd }) };
}

test('processes restored from one snapshot make different ids, though some were made before it', async () => {
  const { restore } = await snapshotOf(`
    const { objectId, typeId, ulid, uuidV4, uuidV6, uuidV7 } = require('keyflake');
    Date.now = () => 1800000000000;
    const make = () => [objectId(), typeId('a'), ulid(), uuidV4(), uuidV6(), uuidV7()].join(' ');
    make();
    require('node:v8').startupSnapshot.setDeserializeMainFunction(() => console.log(make()));`);
  expectDistinct((await Promise.all(times(3, restore))).join('').trim().split(/\s/), 18);
});

test('a snapshot may hold no tickets', async () => {
  const { built } = await snapshotOf(`
    const store = { readLeases() {}, advanceCounter: async ({ count }) => BigInt(count) };
    require('keyflake').createTickets({ store, name: 'n' }).next().catch((error) => console.log(error.message));`);
  expect(built.stdout).toMatch(/startup snapshot/);
});
