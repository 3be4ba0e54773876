// How the kit reads the user's tables: their catalog entries, and the keys that they already hold.

import type { SqlSession } from '../sql/session.js';
import type { ColumnAddress, ColumnFacts } from './column-facts.js';

/** The values that choose a row's counter, as the database is to be given them. */
export type Scope = (string | Uint8Array)[];

/** Integers from `first` to `last`, both included. */
export interface Span {
  first: bigint;
  last: bigint;
}

/** What a table shows of the keys that it already holds. */
export interface StoredKeys {
  largest?: unknown;
  /** How the row with the largest key spells its scope. */
  scopeValues?: unknown[];
}

/** The kit's view of the user's tables. For SQL, `sqlAccess` makes one. */
export interface TableAccess {
  /** Undefined if the column is not there, or the database has no catalog that keyflake knows. */
  readColumn(address: ColumnAddress, withReferrers?: boolean): Promise<ColumnFacts | undefined>;
  /** The largest key, in the table or in one scope. */
  readStored(address: ColumnAddress, scope?: Scope): Promise<StoredKeys>;
  /** The last few values of a text column, in its own order, that begin with a digit. */
  readLastTexts(address: ColumnAddress): Promise<string[]>;
  /** The largest of these keys that the table holds. */
  findStored(address: ColumnAddress, scope: Scope, spans: Span[]): Promise<bigint | undefined>;
  /** The same with no wait and no scope, on a synchronous driver. */
  findStoredNow?(address: ColumnAddress, spans: Span[]): bigint | undefined;
  /** Whether the scope's column at that position takes two texts for one value. */
  isSameInColumn?(address: ColumnAddress, position: number, a: string, b: string): Promise<boolean>;
  /** Without it, there are no gapless tickets. */
  sql?: SqlSession;
}

/** Ascending keys, with each run of neighbours as one span. */
export function spansOf(keys: bigint[]): Span[] {
  const spans: Span[] = [];
  for (const key of keys) {
    const latest = spans.at(-1);
    if (latest && latest.last + 1n === key) latest.last = key;
    else spans.push({ first: key, last: key });
  }
  return spans;
}
