import type { ObjectLiteral, QueryRunner } from 'typeorm';
import { writeWithKeys } from '../kit/index.js';
import { accessTo } from './database.js';
import type { ColumnMetadata } from './internals.js';
import type { KeyColumnField } from './key-column.js';
import { copyOf, getKey, setKey } from './row-values.js';
import type { KeyedTable } from './set-up.js';

/** Gives a key to each row that lacks one, and runs `write` with the columns in which every key is new. */
export function assignKeys<T>(
  { keyring, dataSource }: KeyedTable,
  fields: KeyColumnField[],
  rows: ObjectLiteral[],
  runner: QueryRunner | undefined,
  write: (allNew: Set<ColumnMetadata>) => Promise<T> | T,
): Promise<T> {
  const allNew = new Set(fields.map(({ column }) => column));
  const places = fields.flatMap((field) =>
    rows.flatMap((row, at) => {
      const given = getKey(field.column, row);
      if (given !== undefined && (given !== null || field.column.isNullable)) {
        allNew.delete(field.column);
        return [];
      }
      const scope = field.scopeColumns.map((each) =>
        dataSource.driver.preparePersistentValue(each.getEntityValue(row), each),
      );
      return { keyring, field, scope, at };
    }),
  );
  return writeWithKeys(places, accessTo(dataSource, runner), (keys) => {
    places.forEach(({ field: { column }, at }, index) => {
      const row = rows[at] as ObjectLiteral;
      // A row that has a key by now is an object listed twice, or in two inserts at once.
      if (getKey(column, row) != null) rows[at] = copyOf(row);
      setKey(column, rows[at] as ObjectLiteral, keys[index]);
    });
    return write(allNew);
  });
}
