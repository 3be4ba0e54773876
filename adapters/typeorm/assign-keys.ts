import type { ObjectLiteral, QueryRunner } from 'typeorm';
import { accessTo } from './database.js';
import type { KeyColumnField } from './key-column.js';
import { copyOf, getKey, setKey } from './row-values.js';
import type { KeyedTable } from './set-up.js';

/** Gives a key to each row that lacks one. */
export async function assignKeys(
  { keyring, dataSource }: KeyedTable,
  field: KeyColumnField,
  rows: ObjectLiteral[],
  runner: QueryRunner | undefined,
): Promise<{ allLacked: boolean; giveBack?(): Promise<void> }> {
  const { column } = field;
  const keyless: number[] = [];
  for (let at = 0; at < rows.length; at++) {
    const given = getKey(column, rows[at] as ObjectLiteral);
    if (given === undefined || (given === null && !column.isNullable)) keyless.push(at);
  }
  if (keyless.length === 0) return { allLacked: false };
  const scopeOf = (at: number) =>
    field.scopeColumns.map((each) =>
      dataSource.driver.preparePersistentValue(each.getEntityValue(rows[at] as ObjectLiteral), each),
    );
  const { keys, giveBack } = await keyring.takeForRows(field, keyless, scopeOf, accessTo(dataSource, runner));
  keyless.forEach((at, index) => {
    const row = rows[at] as ObjectLiteral;
    // A row that has a key by now is an object listed twice, or in two inserts at once.
    if (getKey(column, row) != null) rows[at] = copyOf(row);
    setKey(column, rows[at] as ObjectLiteral, keys[index]);
  });
  return { allLacked: keyless.length === rows.length, giveBack };
}
