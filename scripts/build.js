import { execSync } from 'node:child_process';
import { chmodSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { build } from 'esbuild';

/** Libraries that the package carries inside it, since installing them would cost megabytes. */
const CARRIED = { '@noble/ciphers': 'LICENSE', '@noble/hashes': 'LICENSE', 'chart.js': 'LICENSE.md' };

const read = (path) => readFileSync(`node_modules/${path}`, 'utf8');
const bundle = (source, outfile, options) =>
  build({
    entryPoints: [source],
    outfile,
    bundle: true,
    format: 'esm',
    target: 'es2023',
    banner: { js: '/*! Includes code under the licences in dist/NOTICES.txt. */' },
    ...options,
  });

rmSync('dist', { recursive: true, force: true });
execSync('tsc -p scripts/tsconfig.esm.json && tsc -p scripts/tsconfig.cjs.json', { stdio: 'inherit' });
writeFileSync('dist/cjs/package.json', '{ "type": "commonjs" }\n');
chmodSync('dist/esm/cli/main.js', 0o755);

for (const format of ['esm', 'cjs']) {
  await bundle('src/public-id/padded-wrap.ts', `dist/${format}/src/public-id/padded-wrap.js`, {
    format,
    platform: 'node',
  });
  for (const end of ['js', 'd.ts']) rmSync(`dist/${format}/src/platform/web.${end}`, { force: true });
}

const webPlatform = {
  name: 'web-platform',
  setup: ({ onResolve }) =>
    onResolve({ filter: /platform\/node\.js$/ }, () => ({ path: resolve('src/platform/web.ts') })),
};
await bundle('src/index.ts', 'dist/web/index.js', { plugins: [webPlatform] });

writeFileSync(
  'dist/chart.js',
  read('chart.js/dist/chart.umd.min.js').replace(/^\/\/# sourceMappingURL.*/m, ''),
);
const notices = Object.entries(CARRIED).map(([name, file]) => `${name}\n\n${read(`${name}/${file}`)}`);
writeFileSync('dist/NOTICES.txt', notices.join('\n\n'));
