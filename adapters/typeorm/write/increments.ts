// Keys that the database numbers. TypeORM works out a new row's id by itself, past the column's transformer, and as a number.

import type { DataSource, EntityMetadata, InsertResult, ObjectLiteral } from 'typeorm';
import { onceFor } from '../../kit/index.js';
import type { ColumnCodec } from '../declare/column-codec.js';
import { PATCHES } from '../patches/table.js';
import { type KeyedTable, tables } from '../registry.js';
import { getKey, setKey } from './row-values.js';

export const incrementOf = ({ keys }: KeyedTable) => keys.find(({ spec }) => spec.isExisting);

/** Converts what a write reports, before TypeORM merges it into the user's objects and calls their listeners. */
export function convertGeneratedValues({ driver }: DataSource): void {
  onceFor(driver, 'typeorm-generated', () =>
    PATCHES.wrap<unknown, [EntityMetadata, unknown, number?, number?], ObjectLiteral | undefined>(
      driver,
      'Driver.createGeneratedMap',
      (_, args, create) => {
        const [metadata, raw, index = 0, count = 1] = args;
        const table = tables.get(metadata);
        const generated = create(...args);
        if (table && generated) convertKeys(table, generated, numberedKey(raw, index, count));
        return generated;
      },
    ),
  );
}

function convertKeys(table: KeyedTable, generated: ObjectLiteral, numbered: bigint | undefined): void {
  const increment = incrementOf(table);
  if (increment && numbered) setKey(increment.column, generated, `${numbered}`);
  for (const column of table.metadata.columns) {
    const origin = table.origins.get(column);
    const isOurs = origin?.publicIds || (origin?.spec.isExisting && !origin.form.wrap);
    const stored = isOurs && !column.isVirtual ? getKey(column, generated) : undefined;
    if (stored !== undefined && stored !== null) setKey(column, generated, origin?.read(stored));
  }
}

/** MySQL reports the first key of a statement, and SQLite the last. PostgreSQL returns each row. */
function numberedKey(raw: unknown, index: number, count: number): bigint | undefined {
  if (typeof raw !== 'object') return raw ? BigInt(raw as string) - BigInt(count - index - 1) : undefined;
  const { insertId } = (raw ?? {}) as { insertId?: string | number };
  return insertId ? BigInt(String(insertId)) + BigInt(index) : undefined;
}

/** Whether the insert sends this row's key. On PostgreSQL, TypeORM leaves it out unless the columns are named. */
export function bringsKey(
  { dialect }: KeyedTable,
  { column }: ColumnCodec,
  listed: string[],
  row: ObjectLiteral,
): boolean {
  const isSent = listed.length > 0 ? listed.includes(column.propertyPath) : dialect !== 'postgres';
  return isSent && getKey(column, row) != null;
}

/** The driver's own report of the new key is the key of a public column too. */
export function hideReportedKey(
  result: InsertResult,
  { keys, dialect }: KeyedTable,
  rows: ObjectLiteral[],
): void {
  const key = keys.find(({ column, publicIds }) => column.isPrimary && publicIds);
  const raw: unknown = result.raw;
  if (!key || Array.isArray(raw)) return;
  // After a skipped row, SQLite reports the key of an earlier insert into any table.
  if (dialect === 'sqlite') result.raw = getKey(key.column, rows.at(-1) ?? {});
  else if (key.spec.isExisting && result.raw?.insertId)
    result.raw.insertId = key.read(String(result.raw.insertId));
}
