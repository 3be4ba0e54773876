import { checkChoice } from '../../src/input/options.js';

export const SQL_DIALECTS = ['sqlite', 'mysql', 'postgres'] as const;
export type SqlDialect = (typeof SQL_DIALECTS)[number];

export const LEASES = 'keyflake_leases';
export const COUNTERS = 'keyflake_counters';

export function quote(dialect: SqlDialect, ...path: (string | undefined)[]): string {
  const mark = dialect === 'mysql' ? '`' : '"';
  return path.flatMap((name) => (name ? mark + name.replaceAll(mark, mark + mark) + mark : [])).join('.');
}

export function tableDefinitions(dialect: SqlDialect, schema?: string) {
  const mysql = dialect === 'mysql';
  // MySQL's text collations ignore case or trailing spaces; bytes compare as they do elsewhere.
  const name = mysql ? 'VARBINARY(255)' : 'TEXT';
  const text = mysql ? 'VARCHAR(255)' : 'TEXT';
  const table = (tableName: string, ...columns: string[]) => {
    const quoted = quote(dialect, schema, tableName);
    const suffix = mysql ? ' ENGINE=InnoDB DEFAULT CHARSET=utf8mb4' : '';
    return {
      name: quoted,
      ddl: `CREATE TABLE IF NOT EXISTS ${quoted} (\n  ${columns.join(',\n  ')}\n)${suffix}`,
    };
  };
  return {
    leases: table(
      LEASES,
      `namespace ${name} NOT NULL`,
      'worker_id INTEGER NOT NULL',
      'reserved_until BIGINT NOT NULL',
      `token ${text} NOT NULL`,
      `owner ${text} NOT NULL`,
      `layout ${text} NOT NULL`,
      'PRIMARY KEY (namespace, worker_id)',
    ),
    counters: table(COUNTERS, `name ${name} NOT NULL PRIMARY KEY`, 'last_ticket BIGINT NOT NULL'),
  };
}

/** The statements that make the lease and counter tables, for migrations run by hand. */
export function storeSchema(dialect: SqlDialect, options: { schema?: string } = {}): string[] {
  const tables = tableDefinitions(checkChoice('dialect', dialect, SQL_DIALECTS), options.schema);
  return [tables.leases.ddl, tables.counters.ddl];
}
