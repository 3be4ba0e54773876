// Upserts: they never overwrite a key, and they report the keys of the rows that they hit.
import type { InsertResult, ObjectLiteral } from 'typeorm';
import { onceFor, quote } from '../../kit/index.js';
import { missingPart } from '../../patching/wrap-method.js';
import { onPrimary } from '../database.js';
import { type ColumnMetadata, type InsertBuilder, runnerOf } from '../patches/internals.js';
import { PATCHES } from '../patches/table.js';
import type { KeyedTable } from '../registry.js';
import { ConflictLookup, selection, type UniqueSet } from './conflict-lookup.js';
import { setKey } from './row-values.js';

/** Keeps an upsert from overwriting a key, and from turning into an insert that hides other errors. */
export function protectKeys(builder: InsertBuilder, { keys, dialect }: KeyedTable): void {
  const { expressionMap: insert } = builder;
  const { overwrite, conflict } = insert.onUpdate ?? {};
  if (!overwrite?.[0]) return;
  const others = overwrite.filter((name) => !keys.some(({ column }) => column.databaseName === name));
  if (others.length > 0) insert.onUpdate = { ...insert.onUpdate, overwrite: others };
  else if (dialect === 'mysql')
    onceFor(builder, 'typeorm-self-assignment', () => assignToItself(builder, overwrite[0] as string));
  // The conflicting columns already have the new row's values.
  else if (Array.isArray(conflict) && conflict.length > 0)
    insert.onUpdate = { ...insert.onUpdate, overwrite: conflict };
  else Object.assign(insert, { onUpdate: undefined, onIgnore: true });
}

/** TypeORM has no way to say `id = id`, and its INSERT IGNORE would also cut values that are too long. */
function assignToItself(builder: InsertBuilder, column: string): void {
  const name = quote('mysql', column);
  builder.expressionMap.onUpdate = { ...builder.expressionMap.onUpdate, overwrite: [column] };
  PATCHES.wrap<InsertBuilder, [], string>(
    builder,
    'InsertQueryBuilder.getQuery',
    (_self, _args, getQuery) => {
      const query = getQuery();
      // The builder may have been given another update since.
      if (`${builder.expressionMap.onUpdate?.overwrite}` !== column) return query;
      const overwriting = `UPDATE ${name} = VALUES(${name})`;
      if (!query.includes(overwriting)) throw missingPart(`"${overwriting}" in an upsert`, PATCHES.versions);
      return query.replace(overwriting, () => `UPDATE ${name} = ${name}`);
    },
  );
}

/** Runs an upsert, and gives each row the keys of the stored row that has its unique values: its own, or the one that it hit. */
export async function upsertAndReadKeys(
  builder: InsertBuilder,
  table: KeyedTable,
  rows: ObjectLiteral[],
  allNew: Set<ColumnMetadata>,
  execute: () => Promise<InsertResult>,
): Promise<InsertResult> {
  const { dataSource, dialect, keys } = table;
  const { expressionMap: insert } = builder;
  protectKeys(builder, table);
  // A set with a new key in it cannot have been hit.
  const sets = uniqueSets(builder, table).filter(
    ({ columns }) => !columns.some((column) => allNew.has(column)),
  );
  const returnsKeys = dialect === 'postgres' && !insert.returning && !insert.updateEntity;
  const returned = returnsKeys && sets.length === 1 ? sets[0] : undefined;
  if (returnsKeys) insert.returning = selection(table, returned ?? { columns: [] });
  const result = await execute().finally(
    () => returnsKeys && Object.assign(insert, { returning: undefined }),
  );
  const written: Record<string, unknown>[] = result.raw;
  // As with TypeORM's own keys, a row that was skipped is not among these.
  if (returnsKeys)
    result.raw = written.map((row) =>
      Object.fromEntries(keys.map(({ column }, at) => [column.databaseName, row[`c${at}`]])),
    );
  await onPrimary(dataSource, runnerOf(builder), async (runner) => {
    const lookup = new ConflictLookup(table, runner);
    if (returned) lookup.accept(returned, rows, written);
    await lookup.search(sets, rows);
    for (const [row, values] of lookup.found) {
      keys.forEach(({ column }, at) => {
        setKey(column, row, dataSource.driver.prepareHydratedValue(values[at], column));
      });
    }
  });
  return result;
}

/** False if each unique set lacks a value in every row. Such rows could not be looked up, and the database's own report is right. */
export function mayMeetStoredRow(
  builder: InsertBuilder,
  table: KeyedTable,
  rows: ObjectLiteral[],
  allNew: Set<ColumnMetadata>,
): boolean {
  const isFilled = (row: ObjectLiteral, column: ColumnMetadata) =>
    !allNew.has(column) && column.getEntityValue(row) != null;
  return uniqueSets(builder, table).some(({ columns }) =>
    rows.some((row) => columns.every((column) => isFilled(row, column))),
  );
}

/** The conflict target. MySQL has none, and an ignore may name none: then any unique index can hit. */
function uniqueSets(
  { expressionMap: insert }: InsertBuilder,
  { metadata, dialect }: KeyedTable,
): UniqueSet[] {
  const { conflict, indexPredicate } = insert.onUpdate ?? {};
  const named = Array.isArray(conflict)
    ? conflict.flatMap((name) => metadata.findColumnWithDatabaseName(name) ?? [])
    : [];
  if (named.length > 0 && dialect !== 'mysql') return [{ columns: named, predicate: indexPredicate }];
  const indices = metadata.indices.filter((index) => index.isUnique && !index.where);
  const all = [
    metadata.primaryColumns,
    ...[...metadata.uniques, ...indices].map((unique) => unique.columns),
    named,
  ];
  const distinct = new Map(
    all.map((columns) => [columns.map((column) => column.databaseName).join('\0'), columns]),
  );
  return [...distinct.values()].filter((columns) => columns.length > 0).map((columns) => ({ columns }));
}
