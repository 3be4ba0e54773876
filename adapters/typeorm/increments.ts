// Keys that the database numbers. TypeORM works out a new row's id by itself, past the column's transformer, and as a number.
import type { DataSource, EntityMetadata, InsertResult, ObjectLiteral } from 'typeorm';
import { onceFor, wrapMethod } from '../kit/index.js';
import type { KeyColumn } from './key-column.js';
import { type KeyedTable, tables } from './registry.js';
import { getKey, setKey } from './row-values.js';

export const incrementOf = ({ keys }: KeyedTable) => keys.find(({ spec }) => spec.isExisting);

/** Converts what a write reports, before TypeORM merges it into the user's objects and calls their listeners. */
export function convertGeneratedValues({ driver }: DataSource): void {
  onceFor(driver, 'typeorm-generated', () =>
    wrapMethod<unknown, [EntityMetadata, unknown, number?, number?], ObjectLiteral | undefined>(
      driver,
      'createGeneratedMap',
      (_, args, create) => {
        const [metadata, raw, index = 0, count = 1] = args;
        const [table, generated] = [tables.get(metadata), create(...args)];
        if (!table || !generated) return generated;
        const increment = incrementOf(table);
        const key = increment && numberedKey(raw, index, count);
        if (increment && key) setKey(increment.column, generated, `${key}`);
        for (const column of metadata.columns) {
          const origin = table.origins.get(column);
          const isOurs = origin?.publicIds || (origin?.spec.isExisting && !origin.spelling.wrap);
          const stored = isOurs && !column.isVirtual ? getKey(column, generated) : undefined;
          if (stored !== undefined && stored !== null) setKey(column, generated, origin?.read(stored));
        }
        return generated;
      },
    ),
  );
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
  { column }: KeyColumn,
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
