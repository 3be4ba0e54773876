// A whole database's catalog, with the connection that it was read on.
import type { Column, ForeignKey, Table } from '../../adapters/catalog/catalog.js';
import { quote } from '../../adapters/stores/dialects/index.js';
import type { Reader } from './reader.js';

export interface Catalog {
  reader: Reader;
  tables: Table[];
  foreignKeys: ForeignKey[];
  /** Where a name without a schema is looked for, in order. */
  searchPath: (string | undefined)[];
  /** The schema that SQL leaves unnamed, so that it runs in whichever its connection has. */
  unnamedSchema?: string;
}

export const sqlName = ({ reader, unnamedSchema }: Catalog, { schema, name }: Table) =>
  quote(reader.dialect, schema === unnamedSchema ? undefined : schema, name);

/** The schema that a script must name as its store's home, if any. */
export const homeOf = ({ reader, unnamedSchema }: Catalog) =>
  reader.dialect === 'postgres' && !unnamedSchema ? reader.location : undefined;

/** From here on, neither `sqlName` nor the server's definitions name the connection's own schema. */
export async function withUnnamedSchema(catalog: Catalog): Promise<Catalog> {
  const [unnamedSchema] = catalog.searchPath;
  if (!unnamedSchema) return catalog;
  await catalog.reader.all(`SET LOCAL search_path = ${quote('postgres', unnamedSchema)}`);
  return { ...catalog, unnamedSchema };
}

/** The last entry of the column's index. */
export async function largestIn(catalog: Catalog, column: Column): Promise<bigint | undefined> {
  const sql = `SELECT MAX(${quote(catalog.reader.dialect, column.name)}) AS n FROM ${sqlName(catalog, column.table)}`;
  const { n } = (await catalog.reader.all<'n'>(sql))[0] ?? {};
  return n !== undefined && /^\d+$/.test(n) ? BigInt(n) : undefined;
}
