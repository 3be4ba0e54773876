// The interface behind which version-0.ts and version-1.ts hide how Drizzle's versions differ.
import type { Column, Query, Table } from 'drizzle-orm';
import type { Link, Session } from './internals.js';
import type { Flavour } from './table.js';

export interface Relation {
  name: string;
  table: Table;
  /** For a relation to one row. */
  link?: Link;
}

/** What differs between Drizzle 0.x and 1.0. */
export interface Release extends Flavour {
  /** Those that `drizzle(…)` was given. */
  tables: Table[];
  /** Its views whose columns are declared by hand. They stand in for tables here. */
  views: Table[];
  columnName(column: Column): string;
  relationsOf(table: Table): Relation[];
  readRows(session: Session, query: Query): PromiseLike<unknown>;
  /** On a synchronous driver. */
  readRowsNow(session: Session, query: Query): unknown;
}
