import { Column, is, SQL, StringChunk, Subquery } from 'drizzle-orm';
import { definitionOf } from './columns.js';
import { decoderOf } from './internals.js';

/** What a statement returns, in order. `key` is a name in a relational query. */
export type Selection = { field: unknown; key?: string }[];

export function isIntegerKey({ field }: Selection[number]): boolean {
  if (is(field, Column)) return definitionOf(field)?.spec.type === 'integer';
  if (is(field, SQL)) return isIntegerKey({ field: decoderOf(field) });
  if (is(field, SQL.Aliased)) return isIntegerKey({ field: field.sql });
  return is(field, Subquery) && isIntegerKey({ field: Object.values(field._.selectedFields)[0] });
}

export const partsOf = (whole: SQL) => whole.queryChunks.filter((chunk) => is(chunk, SQL));

export function startsWith({ queryChunks: [first] }: SQL, text: RegExp): boolean {
  return is(first, StringChunk) && text.test([first.value].flat().join(''));
}
