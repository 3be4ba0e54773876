// Where Drizzle 1.0 keeps what 0.40 to 0.45 keep elsewhere.
import { type Column, isTable, type Query, type Table } from 'drizzle-orm';
import type { SqlDialect } from '../../stores/index.js';
import { isDeclaredView } from './internals.js';
import type { Relation, Release } from './release.js';

interface RelationColumn {
  _: { column: Column };
}

interface RelationsOfTable {
  table: Table;
  relations: Record<
    string,
    {
      relationType: string;
      targetTable: Table;
      sourceColumns: RelationColumn[];
      targetColumns: RelationColumn[];
      through?: object;
    }
  >;
}

export function version1(config: Record<string, unknown>, dialect: SqlDialect): Release {
  const tables = Object.values(config) as RelationsOfTable[];
  const columnsIn = (list: RelationColumn[]) => list.map(({ _ }) => _.column);
  return {
    dialect,
    isOne: true,
    tables: tables.map(({ table }) => table).filter(isTable),
    views: tables.map(({ table }) => table).filter(isDeclaredView),
    columnName: (column) => column.name,
    relationsOf: (wanted) =>
      Object.entries(tables.find(({ table }) => table === wanted)?.relations ?? {}).map(
        ([name, each]): Relation => {
          const isDirect = each.relationType === 'one' && !each.through;
          const link = isDirect
            ? { columns: columnsIn(each.sourceColumns), foreignColumns: columnsIn(each.targetColumns) }
            : undefined;
          return { name, table: each.targetTable, link };
        },
      ),
    readRowsNow: (session, query) => session.prepareQuery(query, 'objects', false, 'all').all?.(),
    readRows: (session, query: Query) =>
      session.prepareQuery(query, 'objects', ...(dialect === 'sqlite' ? [false, 'all'] : [])).execute(),
  };
}
