// The dialects by name, and quoting in each.
import { checkChoice } from '../../../src/input/options.js';
import type { Dialect, SqlDialect } from './dialect.js';
import { MYSQL } from './mysql.js';
import { POSTGRES } from './postgres.js';
import { SQLITE } from './sqlite.js';

export const DIALECTS: Record<SqlDialect, Dialect> = { sqlite: SQLITE, mysql: MYSQL, postgres: POSTGRES };
export const SQL_DIALECTS = Object.keys(DIALECTS) as SqlDialect[];

const ALIASES = new Map([
  ['postgresql', 'postgres'],
  ['pg', 'postgres'],
  ['mariadb', 'mysql'],
]);

export function dialectNamed(name: unknown): Dialect {
  const alias = typeof name === 'string' && ALIASES.get(name.trim().toLowerCase());
  return DIALECTS[checkChoice('dialect', alias || name, SQL_DIALECTS)];
}

/** A name as SQL, such as `"shop"."orders"`. A part that is undefined is left out. */
export function quote(dialect: SqlDialect, ...path: (string | undefined)[]): string {
  const mark = DIALECTS[dialect].identifierQuote;
  return path
    .flatMap((name) => (name ? mark + `${name}`.replaceAll(mark, mark + mark) + mark : []))
    .join('.');
}
