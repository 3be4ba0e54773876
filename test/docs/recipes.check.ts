import { symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { describeOn, freshDatabase, projectScratchFolder } from '../support/databases.js';
import { succeed, tsx } from '../support/helpers.js';
import { blocksOf } from './pages.js';

describeOn(['postgres'], 'the recipes', (kind) => {
  test('print what their comments say', { timeout: 300_000 }, async () => {
    const [cwd, url] = [projectScratchFolder(), await freshDatabase(kind)];
    const files = blocksOf('docs/reference/recipes.md').filter(({ file }) => file);
    for (const { file, code } of files) writeFileSync(join(cwd, file), code);
    writeFileSync(join(cwd, 'package.json'), '{ "type": "module" }');
    // Its optional peers conflict with one another, so it is not among the project's own packages.
    await succeed(
      'npm',
      ['install', '--legacy-peer-deps', '--ignore-scripts', '--no-audit', '--no-fund', 'better-auth'],
      { cwd },
    );
    symlinkSync(resolve('.'), join(cwd, 'node_modules/keyflake'));
    const config = {
      dialect: 'postgresql',
      schema: ['./schema.ts', './auth-schema.js'],
      dbCredentials: { url },
    };
    writeFileSync(join(cwd, 'drizzle.config.json'), JSON.stringify(config));
    expect(await succeed(resolve('node_modules/.bin/drizzle-kit'), ['push'], { cwd })).toContain(
      'Changes applied',
    );

    const secret = () => Buffer.from(crypto.getRandomValues(new Uint8Array(32))).toString('base64');
    const env = {
      ...process.env,
      DATABASE_URL: url,
      KEYFLAKE_SECRET: secret(),
      BETTER_AUTH_SECRET: secret(),
    };
    const programs = files.filter(({ code }) => code.includes('// →'));
    expect(programs).toHaveLength(5);
    for (const { file, code } of programs) {
      const printed = await succeed(...tsx(join(cwd, file), [], { cwd, env }));
      expect(printed.trim(), file).toBe(/\/\/ → (.*)/.exec(code)[1]);
    }
  });
});
