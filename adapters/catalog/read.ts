// The one reader of catalogs: of a whole database for the commands, and of one column for the adapters.
import { type CatalogRows, linkCatalog } from './catalog.js';
import { type ColumnAddress, type ColumnFacts, factsOfColumn } from './column-facts.js';
import { readMysql } from './mysql.js';
import { readPostgres } from './postgres.js';
import { readSqlite } from './sqlite.js';
import type { CatalogSession, Selection } from './statement.js';

const READERS = { mysql: readMysql, postgres: readPostgres, sqlite: readSqlite };

export function readCatalog(session: CatalogSession, selection: Selection): Promise<CatalogRows> {
  return READERS[session.dialect](session, selection);
}

/** One query, which scans no table. Undefined if the table or the column is not there. */
export async function readColumn(
  session: CatalogSession,
  address: ColumnAddress,
  withReferrers = false,
): Promise<ColumnFacts | undefined> {
  const rows = await readCatalog(session, { only: address, withReferrers });
  const [table] = linkCatalog(session.dialect, rows).tables;
  const isNamed = (name: string) => (each: string) =>
    session.dialect === 'postgres' ? each === name : each.toLowerCase() === name.toLowerCase();
  const find = (name: string) => table?.columns.find((each) => isNamed(name)(each.name));
  const column = find(address.column);
  if (!column) return undefined;
  const referrers = rows.references.filter(({ toColumn }) => isNamed(column.name)(toColumn));
  return {
    ...factsOfColumn(session.dialect, column, address.scope?.map(find) ?? []),
    referrers: referrers.map(({ tableName, column }) => ({ table: tableName, column })),
  };
}
