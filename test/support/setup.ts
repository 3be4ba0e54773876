import fc from 'fast-check';
import { afterEach, vi } from 'vitest';

fc.configureGlobal({ seed: 20200101, numRuns: 200 });

afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});
