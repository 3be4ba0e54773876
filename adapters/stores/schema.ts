// The names and definitions of keyflake's tables.
import type { Dialect, TableName } from './dialects/dialect.js';
import { quote } from './dialects/index.js';

export const LEASES = 'keyflake_leases';
export const COUNTERS = 'keyflake_counters';
export const GAPLESS = 'keyflake_gapless';
/** MySQL: the state of the triggers that make snowflakes. */
export const LANES = 'keyflake_lanes';
export const STEPS = 'keyflake_steps';
export const WORKER = 'keyflake_worker';

/** PostgreSQL: where a database that has no store gets one. */
export const OWN_SCHEMA = 'keyflake';
/** The name of the counters' primary key in a store whose counters are named with their table's schema. */
export const BY_SCHEMA = 'keyflake_counters_by_schema';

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
  const counterColumns = (constraint = '') => [
    `name ${nameType} NOT NULL ${constraint}PRIMARY KEY`,
    'last_ticket BIGINT NOT NULL',
  ];
  const isOwnSchema = dialect.name === 'postgres' && schema === OWN_SCHEMA;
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
    counters: table(COUNTERS, ...counterColumns(isOwnSchema ? `CONSTRAINT ${BY_SCHEMA} ` : '')),
    gapless: table(GAPLESS, ...counterColumns()),
  };
}
