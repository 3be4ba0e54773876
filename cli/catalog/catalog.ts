// A whole database's catalog, with the connection that it was read on.
import type { ForeignKey, Table } from '../../adapters/catalog/catalog.js';
import { quote } from '../../adapters/stores/dialects/index.js';
import type { Reader } from './reader.js';

export interface Catalog {
  reader: Reader;
  tables: Table[];
  foreignKeys: ForeignKey[];
  /** Where a name without a schema is looked for, in order. */
  searchPath: (string | undefined)[];
}

export const sqlName = ({ reader }: Catalog, { schema, name }: Table) => quote(reader.dialect, schema, name);
