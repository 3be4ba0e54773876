// What a MySQL migration touches, in the server's own words, so that every default, comment and rule is kept.

import type { Column, ForeignKey, Table } from '../../../adapters/catalog/catalog.js';
import { quote } from '../../../adapters/stores/dialects/index.js';
import { mysqlLiteral as literal } from '../../../adapters/stores/dialects/mysql.js';
import { sqlName } from '../../catalog/catalog.js';
import { byTable, hasOldDefault, type Plan, refuse } from '../plan.js';
import type { Code } from '../user-code.js';

export const name = (text: string) => quote('mysql', text);

/** The condition for a table's rows in information_schema, whose columns have different names from view to view. */
export const isTable = (table: Table, schemaColumn = 'TABLE_SCHEMA', nameColumn = 'TABLE_NAME') =>
  `${schemaColumn} = ${table.schema ? literal(table.schema) : 'DATABASE()'} AND ${nameColumn} = ${literal(table.name)}`;

export interface MysqlSchema {
  plan: Plan;
  /** The columns whose definitions change. */
  changed: Column[];
  /** Those with a changed column at either end. */
  foreignKeys: ForeignKey[];
  code: Code[];
  /** The lines of SHOW CREATE TABLE. */
  linesOf(table: Table): string[];
  lineOf(table: Table, start: string): string;
}

export async function readSchema(plan: Plan): Promise<MysqlSchema> {
  const { catalog, widened, switched, related } = plan;
  const changed = new Set([...widened, ...switched]);
  const foreignKeys = catalog.foreignKeys.filter(({ pairs }) =>
    pairs.flat().some((column) => changed.has(column)),
  );
  const lines = new Map<Table, string[]>();
  for (const table of new Set([...related, ...foreignKeys].map(({ table }) => table))) {
    const [row] = await catalog.reader.all<'Create Table'>(`SHOW CREATE TABLE ${sqlName(catalog, table)}`);
    lines.set(table, row?.['Create Table'].split('\n').map((line) => line.trim().replace(/,$/, '')) ?? []);
  }
  const code = await catalog.reader.all<'name' | 'body'>(
    `SELECT ROUTINE_NAME AS name, ROUTINE_DEFINITION AS body FROM information_schema.ROUTINES WHERE ROUTINE_SCHEMA = DATABASE()
     UNION ALL SELECT TRIGGER_NAME, ACTION_STATEMENT FROM information_schema.TRIGGERS WHERE TRIGGER_SCHEMA = DATABASE()
     UNION ALL SELECT EVENT_NAME, EVENT_DEFINITION FROM information_schema.EVENTS WHERE EVENT_SCHEMA = DATABASE()`,
  );
  const linesOf = (table: Table) => lines.get(table) ?? [];
  function lineOf(table: Table, start: string): string {
    const line = linesOf(table).find((each) => each.startsWith(`${start} `));
    if (!line) refuse([`The definition of ${start} in ${table.name} cannot be read; rename it first.`]);
    return line as string;
  }
  return { plan, changed: [...changed], foreignKeys, code, linesOf, lineOf };
}

export const isVersioned = ({ linesOf }: MysqlSchema, table: Table) =>
  linesOf(table).some((line) => /^\).* WITH SYSTEM VERSIONING/.test(line));

/** For each table, the clauses of the one ALTER that copies it. */
export function changesOf(schema: MysqlSchema): [Table, string[]][] {
  return byTable(schema.changed).map(([table, columns]) => [
    table,
    [
      ...columns.map((column) => `MODIFY ${redefined(schema, column)}`),
      ...remadeIndexes(schema, table, columns),
    ],
  ]);
}

/** A functional index would keep the narrow type of its expression. */
function remadeIndexes({ linesOf }: MysqlSchema, table: Table, columns: Column[]): string[] {
  return linesOf(table).flatMap((line) => {
    const [, index, parts = ''] = /^(?:UNIQUE )?KEY (`(?:[^`]|``)*`) (\(.*)/.exec(line) ?? [];
    const isAffected = /[(,]\(/.test(parts) && columns.some((column) => parts.includes(name(column.name)));
    return isAffected ? [`DROP INDEX ${index}`, `ADD ${line}`] : [];
  });
}

function redefined({ plan, lineOf }: MysqlSchema, column: Column): string {
  const head = `${name(column.name)} `;
  let rest = lineOf(column.table, name(column.name)).slice(head.length);
  if (plan.widened.includes(column))
    rest = rest.replace(plan.isSigned ? /^\w+(\(\d+\))?( unsigned)?/ : /^\w+(\(\d+\))?/, 'bigint');
  if (!plan.switched.includes(column)) return head + rest;
  // These come before any comment, which may hold the same words.
  if (hasOldDefault(column))
    return head + rest.replace(/ DEFAULT .*?(?=( COMMENT '| CHECK \(| INVISIBLE| \/\*!|$))/, '');
  return head + rest.replace(' AUTO_INCREMENT', '');
}
