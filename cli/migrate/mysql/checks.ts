// What a MySQL script checks before it starts, and at its end.

import { type Column, columnLabel, type ForeignKey, labelOf } from '../../../adapters/catalog/catalog.js';
import {
  mysqlAssertion as assertion,
  mysqlLiteral as literal,
} from '../../../adapters/stores/dialects/mysql.js';
import { type Catalog, sqlName } from '../../catalog/catalog.js';
import { isTable, type MysqlSchema, name } from './schema.js';

export const hasForeignKey = ({ table, name: key }: Pick<ForeignKey, 'table' | 'name'>) =>
  `EXISTS (SELECT 1 FROM information_schema.TABLE_CONSTRAINTS
    WHERE ${isTable(table)} AND CONSTRAINT_NAME = ${literal(key)} AND CONSTRAINT_TYPE = 'FOREIGN KEY')`;

function hasNoOrphans(catalog: Catalog, { table, pairs }: ForeignKey): string {
  const [[, { table: parent }]] = pairs as [ForeignKey['pairs'][number]];
  const refers = pairs.map(([from]) => `child.${name(from.name)} IS NOT NULL`).join(' AND ');
  const matches = pairs
    .map(([from, to]) => `parent.${name(to.name)} = child.${name(from.name)}`)
    .join(' AND ');
  return `NOT EXISTS (SELECT 1 FROM ${sqlName(catalog, table)} AS child WHERE ${refers}
    AND NOT EXISTS (SELECT 1 FROM ${sqlName(catalog, parent)} AS parent WHERE ${matches}))`;
}

const orphansOf = (key: ForeignKey) =>
  `${labelOf(key.table)} has rows with no parent under ${key.name}. Delete or mend them and run this again.`;

const columnIs = (column: Column, condition: string) =>
  `EXISTS (SELECT 1 FROM information_schema.COLUMNS
    WHERE ${isTable(column.table)} AND COLUMN_NAME = ${literal(column.name)} AND ${condition})`;

/** A foreign key that is missing was dropped by a run that stopped, which this one is to finish. */
export function checksBefore(
  { plan: { catalog }, changed }: MysqlSchema,
  foreignKeys: ForeignKey[],
): string[] {
  const noOtherReferrer = (column: Column) => {
    const known = foreignKeys.filter(({ pairs }) => pairs.some(([, to]) => to === column));
    return `NOT EXISTS (SELECT 1 FROM information_schema.KEY_COLUMN_USAGE
    WHERE ${isTable(column.table, 'REFERENCED_TABLE_SCHEMA', 'REFERENCED_TABLE_NAME')} AND REFERENCED_COLUMN_NAME = ${literal(column.name)}
    AND CONSTRAINT_NAME NOT IN (${['', ...known.map((key) => key.name)].map(literal).join(', ')}))`;
  };
  return [
    ...changed.flatMap((column) =>
      assertion(
        `${columnIs(column, "DATA_TYPE LIKE '%int'")} AND ${noOtherReferrer(column)}`,
        `${columnLabel(column)} or its foreign keys have changed since this file was written. Write it again.`,
      ),
    ),
    ...foreignKeys.flatMap((key) =>
      assertion(`NOT ${hasForeignKey(key)} OR ${hasNoOrphans(catalog, key)}`, orphansOf(key)),
    ),
  ];
}

export function checksAfter(
  { plan: { catalog, widened, switched } }: MysqlSchema,
  foreignKeys: ForeignKey[],
): string[] {
  return [
    ...widened.flatMap((column) =>
      assertion(columnIs(column, "DATA_TYPE = 'bigint'"), `${columnLabel(column)} is not a bigint.`),
    ),
    ...switched.flatMap((key) =>
      assertion(
        columnIs(key, "EXTRA NOT LIKE '%auto_increment%' AND LOCATE('(', COALESCE(COLUMN_DEFAULT, '')) = 0"),
        `${columnLabel(key)} still numbers itself.`,
      ),
    ),
    ...foreignKeys.flatMap((key) => [
      ...assertion(hasForeignKey(key), `the foreign key ${key.name} is missing. Run this again.`),
      ...assertion(hasNoOrphans(catalog, key), orphansOf(key)),
    ]),
  ];
}
