// Code is bundled into a few shared chunks, and types are pruned, since a small file takes a whole block on disk.
import { execSync } from 'node:child_process';
import {
  chmodSync,
  copyFileSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { dirname, posix, resolve } from 'node:path';
import { build, transform } from 'esbuild';
import { noticesOf } from './notices.js';

const { exports, peerDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
const subpaths = Object.values(exports).flatMap(
  (each) => each.require?.default.replace(/^.\/dist\/cjs\/|\.js$/g, '') ?? [],
);
const SQL_PROGRAMS = 'adapters/stores/sql-keys';
const NOTICE = '/*! May include code under the licences in dist/NOTICES.txt. */';
const COMMON = { bundle: true, format: 'esm', target: 'es2023', metafile: true, banner: { js: NOTICE } };
const FOR_NODE = {
  ...COMMON,
  platform: 'node',
  splitting: true,
  outbase: '.',
  external: Object.keys(peerDependencies),
};

function write(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

/** These use their library's types, which differ between ESM and CommonJS. */
const HAS_OWN_ESM_TYPES = /^adapters\/(typeorm|prisma8?|drizzle|kysely|documents|mongodb|mongoose)\//;

/** Writes the declarations that `module` needs, and no others. */
function keepTypes(format, module, seen) {
  if (seen.has(module)) return;
  seen.add(module);
  const path = `dist/${format}/${module}.d.ts`;
  if (format === 'esm' && !HAS_OWN_ESM_TYPES.test(module))
    return write(path, `export * from '${posix.relative(posix.dirname(path), `dist/cjs/${module}.js`)}';\n`);
  const text = readFileSync(`dist/types/${module}.d.ts`, 'utf8');
  write(path, text);
  for (const [, imported] of text.matchAll(/["'](\.\.?\/[^"']+)\.js["']/g))
    keepTypes(format, posix.join(posix.dirname(module), imported), seen);
}

rmSync('dist', { recursive: true, force: true });
execSync('tsc -p scripts/tsconfig.types.json', { stdio: 'inherit' });
for (const format of ['esm', 'cjs']) {
  const typed = new Set();
  for (const module of subpaths) keepTypes(format, module, typed);
}
rmSync('dist/types', { recursive: true });

// The last two are not exported; the tests' own processes open stores by URL with them.
const entryPoints = [...subpaths, 'adapters/stores/open', 'adapters/stores/database-url'].map(
  (module) => `${module}.ts`,
);
const library = await build({ ...FOR_NODE, entryPoints, outdir: 'dist/esm' });
for (const path of Object.keys(library.metafile.outputs)) {
  const options = {
    format: 'cjs',
    platform: 'node',
    minifyWhitespace: true,
    lineLimit: 120,
    supported: { 'dynamic-import': false },
    // Only createRequire is given it, which also takes a path.
    define: { 'import.meta.url': '__filename' },
  };
  write(path.replace('dist/esm', 'dist/cjs'), (await transform(readFileSync(path), options)).code);
}
write('dist/cjs/package.json', '{ "type": "commonjs" }\n');

const command = await build({
  ...FOR_NODE,
  entryPoints: { main: 'cli/main.ts', writer: 'cli/bench/writer.ts' },
  outdir: 'dist/esm/cli',
  minify: true,
  keepNames: true,
  // For the CommonJS libraries inside it.
  banner: {
    js: `${NOTICE}\nconst require = process.getBuiltinModule('node:module').createRequire(import.meta.url);`,
  },
});
chmodSync('dist/esm/cli/main.js', 0o755);
for (const file of readdirSync(SQL_PROGRAMS).filter((name) => name.endsWith('.sql')))
  copyFileSync(`${SQL_PROGRAMS}/${file}`, `dist/esm/cli/${file}`);

const webPlatform = {
  name: 'web-platform',
  setup: ({ onResolve }) =>
    onResolve({ filter: /platform\/node\.js$/ }, () => ({ path: resolve('src/platform/web.ts') })),
};
const web = await build({
  ...COMMON,
  entryPoints: ['src/index.ts'],
  outfile: 'dist/web.js',
  minify: true,
  keepNames: true,
  plugins: [webPlatform],
});

const chart = 'node_modules/chart.js/dist/chart.umd.min.js';
write('dist/chart.js', readFileSync(chart, 'utf8').replace(/^\/\/# sourceMappingURL.*/m, ''));
write(
  'dist/NOTICES.txt',
  noticesOf([chart, ...[library, command, web].flatMap(({ metafile }) => Object.keys(metafile.inputs))]),
);
