// The sources that need no store: keys made in the process, and the user's own generators.
import { typeId } from '../../../src/base32/type-id.js';
import { detailsOf } from '../../../src/errors.js';
import { invalidOption } from '../../../src/input/options.js';
import type { IntegerGenerator, TextGenerator } from '../declare/choice.js';
import { type KeySpec, LOCAL_GENERATORS } from '../declare/spec.js';
import { type KeySource, times } from './source.js';

/** UUIDs, ObjectIds, ULIDs and TypeIDs, which need no database. */
export function localSource(
  spec: Extract<KeySpec, { type: 'uuid' | 'objectid' | 'ulid' | 'typeid' }>,
): KeySource {
  function next(): string {
    if (spec.kind === 'typeid') return typeId(spec.prefix);
    const key = LOCAL_GENERATORS[spec.kind]();
    return spec.letterCase === 'lower' ? key.toLowerCase() : key;
  }
  return { take: async ({ count }) => times(count, next), tryTake: (count) => times(count, next) };
}

/** The user's own generator of snowflakes or tickets. */
export function generatorSource(generator: IntegerGenerator): KeySource {
  const take: KeySource['take'] = async ({ count }) =>
    generator.nextBatchAsync?.(count) ?? generator.nextBatch(count);
  const makesSnowflakes = 'nextString' in generator;
  return makesSnowflakes ? { take, tryTake: (count) => trySnowflakes(generator, count) } : { take };
}

/** Undefined if a lease must first be renewed. */
export function trySnowflakes(generator: IntegerGenerator, count: number): bigint[] | undefined {
  try {
    return generator.nextBatch(count) as bigint[];
  } catch (error) {
    if (detailsOf(error).code === 'LEASE_EXPIRED') return undefined;
    throw error;
  }
}

/** The user's own function. It has no `tryTake`, since only calling it would tell whether it waits. */
export function functionSource(generate: TextGenerator, label: string): KeySource {
  async function next(): Promise<string> {
    const key = await generate();
    if (typeof key === 'string' && key !== '') return key;
    throw invalidOption(`What the generator of ${label} gave`, key, 'text');
  }
  return { take: ({ count }) => Promise.all(times(count, next)) };
}
