import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { build } from 'esbuild';
import { chromium } from 'playwright-core';
import { expect, onTestFinished, test } from 'vitest';
import { projectScratchFolder } from '../support/databases.js';
import { run, succeed } from '../support/helpers.js';
import { locate } from '../support/servers.js';

const PROBE = resolve('test/runtimes/probe.js');
const importing = (then) => `import { probe } from ${JSON.stringify(PROBE)}; ${then}`;

async function bundle(contents, options) {
  const stdin = { contents, resolveDir: '.' };
  return (await build({ stdin, bundle: true, write: false, logLevel: 'silent', ...options })).outputFiles[0]
    .text;
}

function script(contents) {
  const path = join(projectScratchFolder(), 'main.js');
  writeFileSync(path, contents);
  return path;
}

const printing = () => script(importing('console.log(probe())'));

const RUNTIMES = {
  bun: () => succeed('bun', ['--no-install', printing()]),
  deno: () =>
    succeed('deno', ['run', '--allow-sys=hostname', printing()], {
      env: { ...process.env, DENO_NO_UPDATE_CHECK: '1' },
    }),
  async workerd() {
    const source = importing('export default { test: () => console.log(probe()) };');
    const cwd = join(
      script(await bundle(source, { format: 'esm', conditions: ['workerd', 'worker'] })),
      '..',
    );
    // From before Node's modules were there by default.
    const worker =
      'modules = [(name = "main", esModule = embed "main.js")], compatibilityDate = "2024-01-01"';
    writeFileSync(
      join(cwd, 'config.capnp'),
      `using Workerd = import "/workerd/workerd.capnp";
       const config :Workerd.Config = (services = [(name = "main", worker = (${worker}))]);`,
    );
    const { stdout, stderr } = await run('workerd', ['test', 'config.capnp'], { cwd });
    return /\{"made".*\}/.exec(stdout + stderr)?.[0] ?? stderr;
  },
  async chromium() {
    const browser = await chromium.launch({ executablePath: locate('chromium') });
    onTestFinished(() => browser.close());
    const page = await browser.newPage();
    await page.addScriptTag({
      content: await bundle(importing('window.probe = probe;'), { platform: 'browser' }),
    });
    return page.evaluate('probe()');
  },
};

for (const [name, answer] of Object.entries(RUNTIMES)) {
  if (!locate(name)) console.warn(`SKIPPED ${name}: put it on the PATH.`);
  test.runIf(locate(name) || process.env.CI)(`${name} makes and reads ids as Node does`, async () => {
    const expected = JSON.parse(await succeed('node', [printing()]));
    expect(expected.made).toEqual(Array(9).fill({ distinct: 10_000, isRecent: true }));
    expect((await answer()).trim()).toBe(JSON.stringify(expected));
  });
}
