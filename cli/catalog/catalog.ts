import { quote } from '../../adapters/stores/dialects/index.js';
import type { Reader } from './reader.js';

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

export interface Catalog {
  reader: Reader;
  tables: Table[];
  foreignKeys: ForeignKey[];
  /** Where a name without a schema is looked for, in order. */
  searchPath: (string | undefined)[];
}

export const labelOf = ({ schema, name }: Table) => (schema ? `${schema}.${name}` : name);
export const columnLabel = ({ table, name }: Column) => `${labelOf(table)}.${name}`;
export const sqlName = ({ reader }: Catalog, { schema, name }: Table) => quote(reader.dialect, schema, name);

/** A table, and then its partitions or children at any depth. */
export const familyOf = (table: Table): Table[] => [table, ...table.children.flatMap(familyOf)];

/** A partition's column can be changed only in the table that it comes from. */
export function declarationOf(column: Column): Column {
  const inherited = column.table.parent?.columns.find(({ name }) => name === column.name);
  return inherited ? declarationOf(inherited) : column;
}

export function groupBy<T, Key>(items: Iterable<T>, keyOf: (item: T) => Key): Map<Key, T[]> {
  const groups = new Map<Key, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key) ?? [];
    group.push(item);
    groups.set(key, group);
  }
  return groups;
}

/** The flat rows that each database's reader gives. `table` and `parent` are ids of its choosing. */
export interface CatalogRows {
  tables: { id: string; schema?: string; name: string; rows: number; bytes?: number; parent?: string }[];
  columns: (Omit<Column, 'table'> & { table: string; isPrimary: boolean })[];
  references: { name: string; table: string; column: string; toTable: string; toColumn: string }[];
  searchPath: Catalog['searchPath'];
}

export function linkCatalog(reader: Reader, rows: CatalogRows): Catalog {
  const tables = new Map<string, Table>(
    rows.tables.map(({ id, parent, ...table }) => [
      id,
      { ...table, columns: [], primaryKey: [], children: [] },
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
  const fold = (name: string) => (reader.dialect === 'postgres' ? name : name.toLowerCase());
  const find = (table: string, name: string) =>
    tables.get(table)?.columns.find((column) => fold(column.name) === fold(name));
  const foreignKeys = [
    ...groupBy(rows.references, (row) => JSON.stringify([row.table, row.name])).values(),
  ].flatMap((parts) => {
    const pairs = parts.map((part) => [find(part.table, part.column), find(part.toTable, part.toColumn)]);
    const table = pairs[0]?.[0]?.table;
    if (!table || !parts[0] || pairs.flat().includes(undefined)) return [];
    return { name: parts[0].name, table, pairs: pairs as ForeignKey['pairs'] };
  });
  return { reader, tables: [...tables.values()], foreignKeys, searchPath: rows.searchPath };
}
