// Drizzle gives a value to a column's codec only where it is compared with that very column. Beside an aggregate
// or a subquery's column, and as a placeholder, it would reach the database as text, or rounded.

import {
  type Column,
  is,
  isTable,
  Param,
  Placeholder,
  SQL,
  type SQLWrapper,
  StringChunk,
  Subquery,
  sql,
  type Table,
} from 'drizzle-orm';
import { isRounded } from '../../../src/input/integer-id.js';
import { comparisonsIn } from '../../kit/index.js';
import type { SqlDialect } from '../../stores/index.js';
import { definitionOf, keyTypesOf } from '../declare/definitions.js';
import type { InsertConfig } from '../patches/internals.js';
import { isPlaceholder } from '../write/insert.js';
import type { LookUp } from './letter-case.js';
import { publicColumns } from './public-state.js';
import { keyIn } from './selections.js';

type Chunks = unknown[];

export interface Binder {
  dialect: SqlDialect;
  lookUp: LookUp;
  onTable(table: Table): void;
}

/** Changes the statement in place, which leaves its meaning as it is for any other use. */
export function bindKeys(chunk: unknown, binder: Binder): void {
  const { lookUp } = binder;
  if (publicColumns.exist && isTable(chunk)) binder.onTable(chunk);
  const chunks = chunksOf(chunk);
  bindCells(chunk, lookUp);
  if (!chunks) return;
  let hasLooseValue = false;
  for (let at = 0; at < chunks.length; at++) {
    const each = chunks[at];
    const { encoder, value } = (each ?? {}) as Partial<Param>;
    const stored = encoder && lookUp(encoder as Column, value);
    if (stored) chunks[at] = stored;
    else bindKeys(each, binder);
    hasLooseValue ||= Array.isArray(each) ? each.some(mayBeKey) : mayBeKey(each);
  }
  if (hasLooseValue && !Array.isArray(chunk)) bindComparisons(chunks, binder);
}

/** An insert of values alone, into a table with no text key, has nothing to bind. */
export function isPlainInsert({ table, values, select, onConflict, withList }: InsertConfig): boolean {
  if (select || onConflict || withList || keyTypesOf(table).hasText) return false;
  for (const row of values)
    for (const name in row) if (!(row[name] instanceof Param) && chunksOf(row[name])) return false;
  return true;
}

/** From 1.0, the rows of an insert are one list of bare values. */
function bindCells(chunk: unknown, lookUp: LookUp): void {
  const { cells, encoders } = (chunk ?? {}) as { cells?: Chunks; encoders?: Column[] };
  if (!Array.isArray(cells) || !Array.isArray(encoders)) return;
  cells.forEach((cell, at) => {
    const stored = lookUp(encoders[at % encoders.length], cell);
    if (stored) cells[at] = stored;
  });
}

/** The commonest chunks are known by their parts and not by `is`, which would cost more than the rest of a small statement. */
function chunksOf(chunk: unknown): Chunks | undefined {
  if (typeof chunk !== 'object' || chunk === null) return undefined;
  if (Array.isArray(chunk)) return chunk;
  const parts = chunk as { queryChunks?: Chunks; encoder?: unknown; value?: unknown };
  if (parts.queryChunks) return parts.queryChunks;
  if ('value' in parts || 'columnType' in parts || isTable(chunk)) return undefined;
  if (is(chunk, SQL.Aliased)) return chunk.sql.queryChunks;
  if (is(chunk, Subquery)) return chunksOf(chunk._.sql);
  const isBuilder = 'joinsNotNullableMap' in chunk || 'setOperators' in chunk;
  return isBuilder ? (chunk as unknown as SQLWrapper).getSQL().queryChunks : undefined;
}

/** A value that no column's codec has been given, and that may be a key. */
function isLoose(chunk: unknown): boolean {
  if (typeof chunk === 'string') return /^\s*-?\d+\s*$/.test(chunk);
  if (typeof chunk === 'number') return isRounded(chunk);
  return (
    typeof chunk === 'object' &&
    chunk !== null &&
    'name' in chunk &&
    !('columnType' in chunk) &&
    is(chunk, Placeholder)
  );
}

const isPrimitive = (chunk: unknown) => ['string', 'number', 'bigint'].includes(typeof chunk);

/** Beside a public key, any value must go through its column, which refuses all but its own ids. */
const mayBeKey = (chunk: unknown) => isLoose(chunk) || (publicColumns.exist && isPrimitive(chunk));

function bindComparisons(chunks: Chunks, { dialect, lookUp }: Binder): void {
  const outline = chunks
    .map((chunk, at) => (is(chunk, StringChunk) ? [chunk.value].flat().join('') : `#${at}`))
    .join('');

  function bindTo(operand: number, value: number, isAlone: boolean): void {
    const other = chunks[operand];
    const column = keyIn(other);
    const { type, isPublic } = (column && definitionOf(column)?.spec) ?? {};
    if (!column || type === 'text') return;
    // On SQLite, only a stored column makes an integer of the text that it is compared with.
    const needsCast = dialect === 'sqlite' && type === 'integer' && !(isAlone && other === column);
    const bound = (each: unknown) =>
      type === 'integer' || isPublic ? asKey(each, column, needsCast) : asTextKey(each, column, lookUp);
    const given = chunks[value];
    chunks[value] = Array.isArray(given) ? given.map(bound) : bound(given);
  }

  for (const { left, right, isAlone } of comparisonsIn(outline)) {
    bindTo(left, right, isAlone);
    bindTo(right, left, false);
  }
}

function asKey(value: unknown, column: Column, needsCast: boolean): unknown {
  const isBesidePublic = definitionOf(column)?.spec.isPublic && isPrimitive(value);
  if (!isLoose(value) && !isBesidePublic) return value;
  return needsCast ? sql`cast(${new Param(value, column)} as integer)` : new Param(value, column);
}

function asTextKey(value: unknown, column: Column, lookUp: LookUp): unknown {
  if (!isPlaceholder(value)) return value;
  return lookUp(column, value) ?? new Param(value, column);
}
