// From the names that a user types to the tables and columns that they mean.

import { type Column, columnLabel, labelOf, type Table } from '../../adapters/catalog/catalog.js';
import { KeyflakeError } from '../../src/errors.js';
import type { Catalog } from '../catalog/catalog.js';
import { limitOf } from '../catalog/probable-references.js';

/** Takes a name as it is, in SQL's quotes, or in another case if only one fits. */
function pick<T>(items: T[], namesOf: (item: T) => string[], typed: string): T[] {
  const unquoted = typed
    .trim()
    .replace(
      /"((?:[^"]|"")*)"|`((?:[^`]|``)*)`/g,
      (_, a?: string, b?: string) => a?.replaceAll('""', '"') ?? b?.replaceAll('``', '`') ?? '',
    );
  const tests = [
    (name: string) => name === typed,
    (name: string) => name === unquoted,
    (name: string) => name.toLowerCase() === unquoted.toLowerCase(),
  ];
  return (
    tests.map((test) => items.filter((item) => namesOf(item).some(test))).find((found) => found.length > 0) ??
    []
  );
}

function theOne<T>(
  catalog: Catalog,
  found: T[],
  tableOf: (item: T) => Table,
  flag: string,
  typed: string,
): T {
  const schema = catalog.searchPath.find((each) => found.some((item) => tableOf(item).schema === each));
  const onPath = found.filter((item) => tableOf(item).schema === schema);
  const [one, other] = onPath.length > 0 ? onPath : found;
  if (one && !other) return one;
  const problem = one
    ? `fits ${found.map((item) => labelOf(tableOf(item))).join(' and ')}. Give its schema and its exact case`
    : 'names nothing in this database. Check the name and the URL';
  throw new KeyflakeError('INVALID_OPTION', `${flag} ${JSON.stringify(typed)} ${problem}.`);
}

export function findTable(catalog: Catalog, typed: string): Table {
  const found = pick(catalog.tables, (table) => [table.name, labelOf(table)], typed);
  return theOne(catalog, found, (table) => table, '--table', typed);
}

/** One column by its name or, by a pattern with `*`, every integer column that fits. */
export function findColumns(catalog: Catalog, typed: string): Column[] {
  const columns = catalog.tables.flatMap((table) => table.columns);
  const namesOf = (column: Column) => [`${column.table.name}.${column.name}`, columnLabel(column)];
  const found = pick(columns, namesOf, typed);
  if (found.length > 0 || !typed.includes('*'))
    return [theOne(catalog, found, ({ table }) => table, '--also', typed)];

  const parts = typed.trim().toLowerCase().split('*');
  const fitting = columns.filter(
    (column) =>
      limitOf(column) &&
      !column.table.name.startsWith('keyflake_') &&
      namesOf(column).some((name) => fits(name.toLowerCase(), parts)),
  );
  if (fitting.length > 0) return fitting;
  throw new KeyflakeError(
    'INVALID_OPTION',
    `--also ${JSON.stringify(typed)} fits no integer column. A pattern looks like '*.*user_id'.`,
  );
}

/** Whether a name is these parts in order, with anything between them. */
function fits(name: string, [first = '', ...parts]: string[]): boolean {
  const last = parts.pop() ?? '';
  let end = first.length;
  for (const part of parts) {
    const start = name.indexOf(part, end);
    if (start < 0) return false;
    end = start + part.length;
  }
  return name.startsWith(first) && name.slice(end).endsWith(last);
}
