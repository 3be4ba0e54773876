// What the rules need to know of a column that holds keys, in any database.
import type { SqlDialect } from '../stores/dialects/dialect.js';
import type { Column, Index, Table } from './catalog.js';

/** A column, as the database names it. */
export interface ColumnAddress {
  schema?: string;
  table: string;
  column: string;
  /** The columns whose values choose a ticket's counter. */
  scope?: string[];
  /** Whether it keeps an integer key as text. */
  isText?: boolean;
}

/** What the catalog says of a column. */
export interface ColumnFacts {
  /** The schema that the table's name has led to. */
  schema?: string;
  type: string;
  isText: boolean;
  /** The largest integer that it holds exactly, if that is known. */
  max?: bigint;
  /** True if a unique index could keep its values from repeating within a scope, and there is none. */
  lacksUniqueIndex: boolean;
  /** Whether its largest value can be read with no scan. */
  isIndexed: boolean;
  /** Whether the database numbers it too. */
  isAuto?: boolean;
  hasDefault?: boolean;
  /** `none` without the privilege, and `some` under row security. */
  visibleRows: 'all' | 'some' | 'none';
  /** Undefined if the catalog does not say. */
  isEmpty?: boolean;
  /** MongoDB: the collection is not there yet, and an insert would make it. */
  isMissing?: boolean;
  reachedBy?: Table['reachedBy'];
  /** The foreign keys that refer to it, if they were asked for. */
  referrers?: { table: string; column: string }[];
}

export const addressOf = ({ table, name }: Column): ColumnAddress => ({
  schema: table.schema,
  table: table.name,
  column: name,
});

/** `scope` is undefined where its columns are not known; then any may be. */
export function factsOfColumn(
  dialect: SqlDialect,
  column: Column,
  scope: (Column | undefined)[] | undefined,
): ColumnFacts {
  const { table, type } = column;
  const guards = ({ isUnique, columns }: Index) =>
    isUnique &&
    columns.includes(column) &&
    columns.every((each) => each === column || (scope?.includes(each) ?? true));
  const visibleIfReadable = table.hasRowSecurity ? 'some' : 'all';
  return {
    schema: table.schema,
    type,
    isText: isTextType(type),
    max: column.max ?? exactLimitOf(dialect, type),
    lacksUniqueIndex: table.takesUniqueIndex && !table.indexes.some(guards),
    isIndexed: table.indexes.some(({ columns, isPartial }) => columns[0] === column && !isPartial),
    isAuto: column.isAuto,
    hasDefault: column.default !== undefined,
    visibleRows: column.isReadable ? visibleIfReadable : 'none',
    isEmpty: table.bytes === undefined ? undefined : table.bytes === 0,
    reachedBy: table.reachedBy,
  };
}

export const isTextType = (type: string) => /^\w*(char|text|clob)(?!.*\[\]$)/.test(type);

/** For the types that are no integers. SQLite holds any length, and any decimal. */
function exactLimitOf(dialect: SqlDialect, type: string): bigint | undefined {
  if (/^(double|real|float)/.test(type)) {
    const isDouble = dialect === 'sqlite' || type.startsWith('double');
    return 2n ** (isDouble ? 53n : 24n) - 1n;
  }
  const [, digits, fraction = 0] = /^(?:\w*char[a-z ]*|numeric|decimal)\((\d+)(?:,(\d+))?\)/.exec(type) ?? [];
  if (digits === undefined || dialect === 'sqlite') return undefined;
  return 10n ** BigInt(Math.min(20, Number(digits) - Number(fraction))) - 1n;
}
