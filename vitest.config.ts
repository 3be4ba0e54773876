import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const root = fileURLToPath(new URL('.', import.meta.url));

// These install from the registry, start servers or run the ORMs' commands, and take minutes, so they are runs of their own.
const SUFFIXES: Record<string, string> = { slow: 'check', clusters: 'cluster' };

export default defineConfig(({ mode }) => ({
  oxc: { decorator: { legacy: true } },
  resolve: {
    alias: [
      { find: /^keyflake$/, replacement: `${root}src/index.ts` },
      { find: /^keyflake\/(\w+)$/, replacement: `${root}adapters/$1/index.ts` },
    ],
  },
  test: {
    include: [`test/**/*.${SUFFIXES[mode] ?? 'test'}.ts`],
    globalSetup: mode === 'clusters' ? [] : 'test/support/global-setup.ts',
    setupFiles: 'test/support/setup.ts',
    maxWorkers: 2,
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { requireAssertions: true, poll: { timeout: 30_000 } },
  },
}));
