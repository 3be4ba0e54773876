// Casts the keys in filters that are added to a cursor, and has it read 64-bit keys exactly.
import type { AggregationCursor, Document, FindCursor } from 'mongodb';
import type { CollectionKeys } from '../collection-keys.js';
import { PATCHES } from '../patches/table.js';
import { castFilter, keepsFields } from './filters.js';

export function castingFindCursor(keys: CollectionKeys, cursor: FindCursor): FindCursor {
  PATCHES.wrap<FindCursor, [Document]>(cursor, 'FindCursor.filter', (_, [filter], set) =>
    set(castFilter(keys, filter)),
  );
  return cursor;
}

export function castingAggregationCursor(keys: CollectionKeys, cursor: AggregationCursor): AggregationCursor {
  PATCHES.wrap<AggregationCursor, [Document]>(cursor, 'AggregationCursor.match', (_, [filter], add) =>
    add(keepsFields(cursor.pipeline) ? castFilter(keys, filter) : filter),
  );
  return cursor;
}

/** The caller's own choice of how to read an int64 stands. */
export function withBigInts(keys: CollectionKeys, options: Document | undefined): Document | undefined {
  const hasChosen = options?.promoteLongs === false || options?.promoteValues === false;
  return keys.rules.readsBigInts && !hasChosen ? { useBigInt64: true, ...options } : options;
}
