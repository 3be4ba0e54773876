import type { DatabaseUrl } from '../../adapters/stores/database-url.js';
import type { SqlDialect } from '../../adapters/stores/dialects/dialect.js';
import { type Catalog, linkCatalog } from './catalog.js';
import { readMysql } from './mysql.js';
import { readPostgres } from './postgres.js';
import { openReader } from './reader.js';
import { readSqlite } from './sqlite.js';

const READERS = { mysql: readMysql, postgres: readPostgres, sqlite: readSqlite };

export async function withCatalog<T>(
  url: DatabaseUrl & { kind: SqlDialect },
  use: (catalog: Catalog) => Promise<T>,
): Promise<T> {
  const reader = await openReader(url);
  try {
    return await use(linkCatalog(reader, await READERS[url.kind](reader)));
  } finally {
    await reader.close();
  }
}
