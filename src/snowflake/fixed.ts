// `createSnowflake`: snowflakes under a worker id that the user assigns.
import { checkOptions } from '../input/known-options.js';
import { processWide } from '../process-wide.js';
import { realRuntime } from '../runtime.js';
import { SequencedGenerator, type SnowflakeGenerator } from './generator.js';
import {
  checkWorkerId,
  LAYOUT_OPTIONS,
  type LayoutInput,
  layoutSignature,
  resolveLayout,
  type SnowflakeLayout,
} from './layout.js';
import { Sequencer } from './sequencer.js';

/** The options of `createSnowflake`. */
export interface SnowflakeOptions {
  /** Yours to keep unique among processes and threads. `leaseSnowflake` needs none. */
  workerId: number;
  /** How the bits are shared out: a preset's name, or its parts. */
  layout?: LayoutInput;
}

/**
 * A generator that needs no database. Calls with the same layout and worker id share one sequence.
 *
 * @example
 * createSnowflake({ workerId: 7 }).next();
 */
export function createSnowflake(options: SnowflakeOptions): SnowflakeGenerator {
  checkOptions(options, 'createSnowflake()', ['workerId', ...LAYOUT_OPTIONS]);
  const layout = resolveLayout(options?.layout);
  const workerId = checkWorkerId(layout, options?.workerId);
  const key = `${layoutSignature(layout)}#${workerId}`;
  const generators = processWide('fixed-snowflakes', () => new Map<string, SnowflakeGenerator>());
  const generator = generators.get(key) ?? fixedGenerator(layout, workerId);
  generators.set(key, generator);
  return generator;
}

function fixedGenerator(layout: SnowflakeLayout, workerId: number): SnowflakeGenerator {
  // With a long tick, the process that this one replaces may have used the current one.
  const from = realRuntime.elapsed() < layout.tickMs ? realRuntime.now() : Number.NEGATIVE_INFINITY;
  const sequencer = new Sequencer(layout, realRuntime, 0);
  sequencer.allow(workerId, from, Number.POSITIVE_INFINITY);
  return new SequencedGenerator(layout, sequencer, realRuntime);
}
