// What the store suite and the adapter suite share.
import assert from 'node:assert/strict';
import { invalidOption } from '../../src/input/options.js';

/** The `test` or `it` of any runner. A body fails by rejecting. */
export type DefineTest = (name: string, body: () => Promise<void>) => unknown;

type CleanUp = (close: () => unknown) => void;

/** Gives each test a way to register what must be closed after it. */
export function withCleanUp(test: DefineTest | undefined) {
  if (typeof test !== 'function') throw invalidOption('test', test, "your test runner's test function");
  return (name: string, body: (cleanUp: CleanUp) => Promise<void>) =>
    test(name, async () => {
      const closers: (() => unknown)[] = [];
      try {
        await body((close) => closers.unshift(close));
      } finally {
        for (const close of closers) await close();
      }
    });
}

export const times = <T>(length: number, make: (index: number) => T) =>
  Array.from({ length }, (_, index) => make(index));

export function assertDistinct(ids: unknown[], count: number): void {
  assert.deepEqual({ ids: ids.length, distinct: new Set(ids).size }, { ids: count, distinct: count });
}

export function assertAscending(ids: (bigint | string)[]): void {
  const at = ids.findIndex((id, index) => index > 0 && BigInt(id) <= BigInt(ids[index - 1] as bigint));
  assert.equal(at, -1, `${ids[at]} does not come after ${ids[at - 1]}`);
}
