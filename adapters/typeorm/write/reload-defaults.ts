// Reads back an insert's defaults by key, where TypeORM would pair them with the wrong rows.
import type { ObjectLiteral } from 'typeorm';
import { onPrimary } from '../database.js';
import { type InsertBuilder, runnerOf } from '../patches/internals.js';
import { unmarked } from '../read/marks.js';
import type { KeyedTable } from '../registry.js';
import { chunks } from './row-values.js';

const ROWS_PER_QUERY = 200;

/** Reads back the columns that the database filled in, sets them on the rows, and returns them. */
export async function reloadDefaults(
  builder: InsertBuilder,
  { dataSource, metadata }: KeyedTable,
  rows: ObjectLiteral[],
): Promise<ObjectLiteral[]> {
  const columns = metadata.getInsertionReturningColumns();
  if (columns.length === 0) return [];
  const selected = [...new Set([...metadata.primaryColumns, ...columns])].map(
    (column) => `row.${column.propertyPath}`,
  );
  const textOf = (value: unknown) =>
    value instanceof Uint8Array ? Buffer.from(value).toString('hex') : `${value}`.toLowerCase();
  const identify = (row: ObjectLiteral) =>
    JSON.stringify(
      metadata.primaryColumns.map((column) => textOf(unmarked(column.getEntityValue(row, true)))),
    );
  const loaded = new Map<string, ObjectLiteral>();
  for (const chunk of chunks(rows, ROWS_PER_QUERY)) {
    const ids = chunk.flatMap((row) => metadata.getEntityIdMap(row) ?? []);
    if (ids.length === 0) continue;
    const found = await onPrimary(dataSource, runnerOf(builder), (runner) =>
      dataSource
        .createQueryBuilder(metadata.target, 'row', runner)
        .select(selected)
        .whereInIds(ids)
        .withDeleted()
        .setOption('create-pojo')
        .getMany(),
    );
    for (const row of found) loaded.set(identify(row), row);
  }
  return rows.map((row) => {
    const defaults = loaded.get(identify(row)) ?? {};
    dataSource.manager.merge(metadata.target, row, defaults);
    return defaults;
  });
}
