// Tables, columns, indexes and foreign keys, as every SQL database describes them.
import { groupBy } from '../../src/groups.js';
import type { SqlDialect } from '../stores/dialects/dialect.js';

export interface Column {
  table: Table;
  name: string;
  type: string;
  /** The largest value of an integer column; undefined for any other. */
  max?: bigint;
  /** Whether the database numbers it: auto-increment, identity, a sequence or the rowid. */
  isAuto: boolean;
  isGenerated: boolean;
  /** PostgreSQL: for an array of integers, the largest value of an item. */
  itemMax?: bigint;
  /** The default's expression. */
  default?: string;
  /** Whether this account may select it. */
  isReadable: boolean;
}

export interface Index {
  /** Undefined stands for an expression. */
  columns: (Column | undefined)[];
  isUnique: boolean;
  isPartial: boolean;
}

export interface Table {
  /** Undefined where a name needs none: on SQLite, and in MySQL's current database. */
  schema?: string;
  name: string;
  /** Estimates, from the database's statistics. */
  rows: number;
  bytes?: number;
  columns: Column[];
  primaryKey: Column[];
  indexes: Index[];
  /** False for a view, and for a partitioned table, whose unique indexes must hold the partition's key. */
  takesUniqueIndex: boolean;
  /** PostgreSQL: whether policies choose the rows that this account sees. */
  hasRowSecurity?: boolean;
  /** PostgreSQL: what is known of the session that read the table by its name. */
  reachedBy?: { hasTenants: boolean; isPathSet: boolean; isSerializable: boolean };
  /** PostgreSQL: the table that it is a partition or a child of. */
  parent?: Table;
  children: Table[];
}

export interface ForeignKey {
  name: string;
  table: Table;
  /** Each column, with the one that it refers to. */
  pairs: [from: Column, to: Column][];
}

export const labelOf = ({ schema, name }: Table) => (schema ? `${schema}.${name}` : name);
export const columnLabel = ({ table, name }: Pick<Column, 'table' | 'name'>) => `${labelOf(table)}.${name}`;

/** A table, and then its partitions or children at any depth. */
export const familyOf = (table: Table): Table[] => [table, ...table.children.flatMap(familyOf)];

/** A partition's column can be changed only in the table that it comes from. */
export function declarationOf(column: Column): Column {
  const inherited = column.table.parent?.columns.find(({ name }) => name === column.name);
  return inherited ? declarationOf(inherited) : column;
}

/** The flat rows that each database's reader gives. `table` and `parent` are ids of its choosing. */
export interface CatalogRows {
  tables: (Omit<Table, 'columns' | 'primaryKey' | 'indexes' | 'parent' | 'children'> & {
    id: string;
    parent?: string;
  })[];
  columns: (Omit<Column, 'table'> & { table: string; isPrimary: boolean })[];
  /** One row for each column of an index, in order. */
  indexes: (Omit<Index, 'columns'> & { table: string; name: string; column?: string })[];
  references: {
    name: string;
    table: string;
    tableName: string;
    column: string;
    toTable: string;
    toColumn: string;
  }[];
}

export function linkCatalog(
  dialect: SqlDialect,
  rows: CatalogRows,
): { tables: Table[]; foreignKeys: ForeignKey[] } {
  const tables = new Map<string, Table>(
    rows.tables.map(({ id, parent, ...table }) => [
      id,
      { ...table, columns: [], primaryKey: [], indexes: [], children: [] },
    ]),
  );
  for (const { id, parent = '' } of rows.tables) {
    const table = tables.get(id) as Table;
    table.parent = tables.get(parent);
    table.parent?.children.push(table);
  }
  for (const { table: id, isPrimary, ...facts } of rows.columns) {
    const table = tables.get(id);
    const column = table && { ...facts, table };
    if (column) table.columns.push(column);
    if (column && isPrimary) table.primaryKey.push(column);
  }
  // Only PostgreSQL tells column names apart by their case.
  const fold = (name: string) => (dialect === 'postgres' ? name : name.toLowerCase());
  const find = (table: string, name: string) =>
    tables.get(table)?.columns.find((column) => fold(column.name) === fold(name));
  for (const parts of groupBy(rows.indexes, (row) => JSON.stringify([row.table, row.name])).values()) {
    const { table, isUnique, isPartial } = parts[0] as CatalogRows['indexes'][number];
    const columns = parts.map(({ column = '' }) => find(table, column));
    tables.get(table)?.indexes.push({ columns, isUnique, isPartial });
  }
  const foreignKeys = [
    ...groupBy(rows.references, (row) => JSON.stringify([row.table, row.name])).values(),
  ].flatMap((parts) => {
    const pairs = parts.map((part) => [find(part.table, part.column), find(part.toTable, part.toColumn)]);
    const table = pairs[0]?.[0]?.table;
    if (!table || !parts[0] || pairs.flat().includes(undefined)) return [];
    return { name: parts[0].name, table, pairs: pairs as ForeignKey['pairs'] };
  });
  return { tables: [...tables.values()], foreignKeys };
}
