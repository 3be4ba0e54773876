import type { ObjectLiteral, QueryRunner } from 'typeorm';
import { storedKeysReader } from './database.js';
import type { KeyColumnField } from './key-column.js';
import { copyOf, getKey, setKey } from './row-values.js';
import type { KeyedTable } from './set-up.js';

/** Gives a key to each row that lacks one, and tells whether all did. */
export async function assignKeys(
  { keyring, dataSource }: KeyedTable,
  field: KeyColumnField,
  rows: ObjectLiteral[],
  runner: QueryRunner | undefined,
): Promise<boolean> {
  const { column } = field;
  const keyless: number[] = [];
  for (let at = 0; at < rows.length; at++) {
    const given = getKey(column, rows[at] as ObjectLiteral);
    if (given === undefined || (given === null && !column.isNullable)) keyless.push(at);
  }
  if (keyless.length === 0) return false;
  const made = await keyring.take(field, keyless.length, storedKeysReader(dataSource, runner));
  keyless.forEach((at, index) => {
    const row = rows[at] as ObjectLiteral;
    // A row that has a key by now is an object listed twice, or in two inserts at once.
    if (getKey(column, row) != null) rows[at] = copyOf(row);
    setKey(column, rows[at] as ObjectLiteral, made[index]);
  });
  return keyless.length === rows.length;
}
