// Which of the things that a statement selects are keys.
import { Column, is, SQL, StringChunk, Subquery } from 'drizzle-orm';
import { definitionOf } from '../declare/definitions.js';
import { decoderOf } from '../patches/internals.js';

/** What a statement returns, in order. `key` is a name in a relational query. */
export type Selection = { field: unknown; key?: string }[];

/** The column whose keys an expression gives: itself, or that of `max(column)`, `mapWith(column)` or a subquery. */
export function keyIn(field: unknown): Column | undefined {
  if (is(field, Column)) return definitionOf(field) && field;
  if (is(field, SQL)) return keyIn(decoderOf(field));
  if (is(field, SQL.Aliased)) return keyIn(field.sql);
  return is(field, Subquery) ? keyIn(Object.values(field._.selectedFields)[0]) : undefined;
}

export function integerKeyIn(field: unknown): Column | undefined {
  const column = keyIn(field);
  return column && definitionOf(column)?.spec.type === 'integer' ? column : undefined;
}

export const isIntegerKey = ({ field }: Selection[number]) => integerKeyIn(field) !== undefined;

export const partsOf = (whole: SQL) => whole.queryChunks.filter((chunk) => is(chunk, SQL));

export function startsWith({ queryChunks: [first] }: SQL, text: RegExp): boolean {
  return is(first, StringChunk) && text.test([first.value].flat().join(''));
}
