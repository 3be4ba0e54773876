// What can be told of a key of snowflakes from its declaration alone.
import { KeyflakeError } from '../../../src/errors.js';
import { largestSnowflake } from '../../../src/snowflake/codec.js';
import { resolveLayout, type SnowflakeLayout } from '../../../src/snowflake/layout.js';
import type { KeyOptions } from '../options.js';
import type { KeyField } from './field.js';
import { makesSnowflakes } from './spec.js';

/** Undefined for any other kind of key. Throws if the property cannot hold the layout's ids. */
export function checkedLayoutOf(
  { spec, label, max }: KeyField,
  options: KeyOptions,
): SnowflakeLayout | undefined {
  if (!makesSnowflakes(spec)) return undefined;
  const layout =
    spec.kind === 'custom'
      ? (spec.generator.layout as SnowflakeLayout)
      : resolveLayout(options.lease?.layout);
  const largest = largestSnowflake(layout);
  if (max === undefined || largest <= max) return layout;
  throw new KeyflakeError(
    'KEY_TYPE_MISMATCH',
    `${label} holds keys up to ${max}, and its snowflakes go up to ${largest}. Make it a string or a bigint, or use tickets or, for a number, lease: { layout: "safe53" }.`,
  );
}
