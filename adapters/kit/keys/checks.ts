import { KeyflakeError } from '../../../src/errors.js';
import { decodeSnowflake } from '../../../src/snowflake/codec.js';
import { finalTick, resolveLayout, type SnowflakeLayout } from '../../../src/snowflake/layout.js';
import { warn } from '../../../src/warn.js';
import type { KeyOptions } from '../options.js';
import type { KeyField } from './field.js';

/** Refuses, or warns of, what would go wrong later with this field and these options. */
export function checkField(field: KeyField, options: KeyOptions, home: string | undefined): void {
  const { spec, facts } = field;
  const own = spec.kind === 'custom' ? (spec.generator as { layout?: SnowflakeLayout }).layout : undefined;
  const layout = spec.kind === 'snowflake' ? resolveLayout(options.lease?.layout) : own;
  if (layout) checkSnowflakesFit(field, layout);
  if (home && !options.store && field.needsStore && (facts.schema ?? home) !== home) warnOfSharedTable(field);
}

function checkSnowflakesFit({ label, max, facts }: KeyField, layout: SnowflakeLayout): void {
  const largest = (BigInt(finalTick(layout) + 1) << BigInt(layout.workerBits + layout.sequenceBits)) - 1n;
  if (max !== undefined && largest > max) {
    throw new KeyflakeError(
      'KEY_TYPE_MISMATCH',
      `${label} holds keys up to ${max}, and its snowflakes go up to ${largest}. Make it a string or a bigint, or use tickets or, for a number, lease: { layout: "safe53" }.`,
    );
  }
  if (!facts.isText || facts.as !== 'string') return;
  const digits = Array.from({ length: 19 }, (_, power) => 10n ** BigInt(power));
  const step = digits.find(
    (id) => id <= largest && decodeSnowflake(id, { layout }).time.getTime() > Date.now(),
  );
  if (step === undefined) return;
  const day = decodeSnowflake(step, { layout }).time.toLocaleDateString('en-GB', {
    dateStyle: 'long',
    timeZone: 'UTC',
  });
  warn(
    `${label} stores snowflakes as text, which sorts wrongly from ${day}, when they gain a digit. Store them as integers, or choose { kind: "snowflake", as: "padded" } and pad the stored ids too.`,
  );
}

/**
 * The default store follows the client's own schema or database. A table outside it may also be
 * written by other tenants, each with a store of its own, and their keys would meet there.
 */
function warnOfSharedTable({ facts: { schema, table } }: KeyField): void {
  warn(
    `${schema}.${table} lies outside the schema where its client keeps keyflake's tables. If clients with other schemas write it too, they will repeat keys. Give them all one store, such as store: postgresStore(pool, { schema: ${JSON.stringify(schema)} }), or mysqlStore() of a pool on that database.`,
  );
}
