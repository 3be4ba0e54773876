import type { Dialect, SqlDialect, TableName } from './dialects/dialect.js';
import { dialectNamed, quote } from './dialects/index.js';

export const LEASES = 'keyflake_leases';
export const COUNTERS = 'keyflake_counters';
export const GAPLESS = 'keyflake_gapless';
/** MySQL: the state of the triggers that make snowflakes. */
export const LANES = 'keyflake_lanes';

export interface Table extends TableName {
  ddl: string;
}

export function tableDefinitions(
  dialect: Dialect,
  schema?: string,
): Record<'leases' | 'counters' | 'gapless', Table> {
  const { nameType, textType, tableOptions } = dialect;
  const table = (bare: string, ...columns: string[]) => {
    const quoted = quote(dialect.name, schema, bare);
    const ddl = `CREATE TABLE IF NOT EXISTS ${quoted} (\n  ${columns.join(',\n  ')}\n)${tableOptions}`;
    return { bare, quoted, ddl };
  };
  const counterColumns = [`name ${nameType} NOT NULL PRIMARY KEY`, 'last_ticket BIGINT NOT NULL'];
  return {
    leases: table(
      LEASES,
      `namespace ${nameType} NOT NULL`,
      'worker_id INTEGER NOT NULL',
      'reserved_until BIGINT NOT NULL',
      `token ${textType} NOT NULL`,
      `owner ${textType} NOT NULL`,
      `layout ${textType} NOT NULL`,
      'PRIMARY KEY (namespace, worker_id)',
    ),
    counters: table(COUNTERS, ...counterColumns),
    gapless: table(GAPLESS, ...counterColumns),
  };
}

/** The statements that make the lease and counter tables, for migrations run by hand. */
export function storeSchema(
  dialect: SqlDialect,
  options: { schema?: string; gapless?: boolean } = {},
): string[] {
  const tables = tableDefinitions(dialectNamed(dialect), options?.schema);
  return [tables.leases.ddl, tables.counters.ddl, ...(options?.gapless ? [tables.gapless.ddl] : [])];
}
