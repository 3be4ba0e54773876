import { quote, type SqlDialect } from '../stores/schema.js';

/** Selects a column's maximum as `largest`, in text so that no driver rounds it. */
export function largestKeySql(dialect: SqlDialect, quotedTable: string, column: string): string {
  const text = dialect === 'mysql' ? 'CHAR' : 'TEXT';
  return `SELECT CAST(MAX(${quote(dialect, column)}) AS ${text}) AS largest FROM ${quotedTable}`;
}
