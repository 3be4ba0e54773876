// The integer columns of a database that probably hold a key's values, with no foreign key.
import { type Column, declarationOf, type Table } from '../../adapters/catalog/catalog.js';
import { type Guess, probableReferences as guess } from '../../adapters/catalog/probable-references.js';
import type { Catalog } from './catalog.js';

export type ProbableReference = Guess<Column>;

/** The largest id that a column can hold, alone or in an array. */
export const limitOf = ({ max, itemMax }: Column) => max ?? itemMax;

function integerKeyOf({ primaryKey }: Table): Column | undefined {
  const key = primaryKey.length === 1 ? primaryKey[0] : primaryKey.find(({ isAuto }) => isAuto);
  return key?.max ? key : undefined;
}

export function probableReferences(catalog: Catalog): ProbableReference[] {
  const tables = catalog.tables.filter(({ parent, name }) => !parent && !name.startsWith('keyflake_'));
  const foreignKeys = catalog.foreignKeys
    .flatMap(({ pairs }) => pairs)
    .map(([from, to]) => [declarationOf(from), declarationOf(to)] as const);
  const declared = new Set(foreignKeys.map(([from]) => from));
  return guess({
    tables: tables.map((table) => ({ key: integerKeyOf(table) })),
    foreignKeys,
    candidates: tables
      .flatMap(({ columns }) => columns)
      .filter((column) => limitOf(column) && !column.isAuto && !declared.has(column)),
  });
}
