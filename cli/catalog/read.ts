// Opens a database for a command, and reads all of its catalog.
import { linkCatalog, type Table } from '../../adapters/catalog/catalog.js';
import { readCatalog } from '../../adapters/catalog/read.js';
import type { DatabaseUrl } from '../../adapters/stores/database-url.js';
import type { SqlDialect } from '../../adapters/stores/dialects/dialect.js';
import { quote } from '../../adapters/stores/dialects/index.js';
import { KeyflakeError } from '../../src/errors.js';
import type { Catalog } from './catalog.js';
import { openReader, type Reader } from './reader.js';

export async function withCatalog<T>(
  url: DatabaseUrl & { kind: SqlDialect },
  use: (catalog: Catalog) => Promise<T>,
): Promise<T> {
  const reader = await openReader(url);
  const { dialect } = reader;
  try {
    const searchPath = dialect === 'postgres' ? await takeSearchPath(reader) : [undefined];
    const schemas = dialect === 'mysql' ? await joinedDatabases(reader) : undefined;
    const linked = linkCatalog(dialect, await readCatalog(reader, { schemas }));
    if (dialect === 'sqlite') for (const table of linked.tables) table.rows = await countRows(reader, table);
    return await use({ ...linked, reader, searchPath });
  } finally {
    await reader.close();
  }
}

/** Empties the path afterwards, so that the definitions which the server writes name every schema. */
async function takeSearchPath(reader: Reader): Promise<string[]> {
  const path = await reader.all<'name'>('SELECT unnest(current_schemas(false)) AS name');
  await reader.all('SET LOCAL search_path = pg_catalog');
  return reader.location ? [reader.location] : path.map(({ name }) => name);
}

/** The current database, and any other that foreign keys join to it. */
async function joinedDatabases(reader: Reader): Promise<string[]> {
  const home = (await reader.all<'name'>('SELECT DATABASE() AS name'))[0]?.name;
  if (!home)
    throw new KeyflakeError('INVALID_OPTION', 'The URL names no database. Add one, as in mysql://host/shop.');
  const links = await reader.all<'a' | 'b'>(
    `SELECT DISTINCT CONSTRAINT_SCHEMA AS a, UNIQUE_CONSTRAINT_SCHEMA AS b FROM information_schema.REFERENTIAL_CONSTRAINTS
     WHERE CONSTRAINT_SCHEMA <> UNIQUE_CONSTRAINT_SCHEMA`,
  );
  const schemas = new Set([home]);
  for (const schema of schemas)
    for (const { a, b } of links) if (a === schema || b === schema) schemas.add(a).add(b);
  return [...schemas];
}

/** SQLite keeps no estimate, so a large table is counted only so far. */
async function countRows(reader: Reader, { name }: Table): Promise<number> {
  const sql = `SELECT COUNT(*) AS n FROM (SELECT 1 FROM ${quote('sqlite', name)} LIMIT 1000000)`;
  return Number((await reader.all<'n'>(sql))[0]?.n);
}
