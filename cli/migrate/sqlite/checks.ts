// What a SQLite script checks before it starts, and at its end.
import type { Column, Table } from '../../../adapters/catalog/catalog.js';
import { literal, name } from './sql.js';

/** Stops the script unless the condition holds, with the problem as the name of a constraint. */
export const assertion = (condition: string, problem: string) => [
  `CREATE TEMP TABLE keyflake_guard (holds CONSTRAINT ${name(problem)} CHECK (holds))`,
  `INSERT INTO keyflake_guard SELECT ${condition}`,
  'DROP TABLE keyflake_guard',
];

export const listOf = (rows: string[][]) =>
  `(VALUES ${rows.map((row) => `(${row.map(literal).join(', ')})`).join(', ')})`;

/** The copy would lose a column that was added since. */
export function hasSameColumns(tables: Table[]): string {
  const counts = listOf(tables.map((table) => [table.name, `${table.columns.length}`]));
  return `NOT EXISTS (SELECT 1 FROM ${counts} AS t WHERE (SELECT COUNT(*) FROM pragma_table_xinfo(t.column1)) <> t.column2 + 0)`;
}

export function noneIsRowid(columns: Column[]): string {
  const names = listOf(columns.map((column) => [column.table.name, column.name]));
  return `NOT EXISTS (SELECT 1 FROM ${names} AS t, pragma_table_xinfo(t.column1) AS c WHERE c.name = t.column2 AND c.type LIKE 'integer')`;
}
