// The store's DDL, for migrations that make it by hand.
import { checkOptions } from '../../src/input/known-options.js';
import type { SqlDialect } from './dialects/dialect.js';
import { dialectNamed } from './dialects/index.js';
import { CREATE_OWN_SCHEMA, SHARE_OWN_SCHEMA, shutOutApiRoles } from './postgres-schema.js';
import { OWN_SCHEMA, tableDefinitions } from './schema.js';

/** The statements that make the lease and counter tables. On PostgreSQL, `schema` defaults to the search path. */
export function storeSchema(dialect: SqlDialect, options?: { schema?: string; gapless?: boolean }): string[] {
  const { schema, gapless } = checkOptions(options, 'storeSchema()', ['schema', 'gapless']);
  const definitions = tableDefinitions(dialectNamed(dialect), schema);
  const tables = [definitions.leases, definitions.counters, ...(gapless ? [definitions.gapless] : [])];
  const statements = tables.map(({ ddl }) => ddl);
  if (dialectNamed(dialect).name !== 'postgres') return statements;
  statements.push(shutOutApiRoles(tables));
  return schema === OWN_SCHEMA ? [CREATE_OWN_SCHEMA, ...statements, SHARE_OWN_SCHEMA] : statements;
}
