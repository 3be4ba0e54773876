// Gives an insert's rows their keys, and reports those as TypeORM does its own.
import type { InsertResult, ObjectLiteral } from 'typeorm';
import { KeyflakeError } from '../../kit/index.js';
import type { ColumnCodec } from '../declare/column-codec.js';
import { keysFor } from '../host.js';
import { type InsertBuilder, insertClausesOf, runnerOf } from '../patches/internals.js';
import { unmarked } from '../read/marks.js';
import type { KeyedTable } from '../registry.js';
import { mayMeetStoredRow, upsertAndReadKeys } from './conflicts.js';
import { bringsKey, hideReportedKey, incrementOf } from './increments.js';
import { newRows } from './new-rows.js';
import { reloadDefaults } from './reload-defaults.js';
import { copyOf, getKey, setKey } from './row-values.js';

/** Every write path of TypeORM ends here. */
export async function insertWithKeys(
  builder: InsertBuilder,
  table: KeyedTable,
  execute: () => Promise<InsertResult>,
) {
  const { expressionMap: insert } = builder;
  const checking = listKeyColumns(builder, table);
  if (checking) await checking;
  const given = insert.valuesSet ?? [];
  const rows = (Array.isArray(given) ? given : [given]).map((row) =>
    Object.isFrozen(row) || !insert.updateEntity ? copyOf(row) : row,
  );
  if (rows.length === 0) return execute().catch((error) => explainTooFewColumns(error, table));
  insert.valuesSet = rows;

  const isUpsert = Boolean(insert.onUpdate || insert.onIgnore || insertClausesOf(builder).onConflict);
  const allNew = isUpsert ? columnsWithNoKeys(builder, table, rows) : undefined;
  const mayConflict =
    allNew !== undefined && (!incrementOf(table) || mayMeetStoredRow(builder, table, rows, allNew));
  const readsBackHere = insert.updateEntity && wouldPairWrongly(builder, table, rows, mayConflict);
  const keyless = newRows(table, table.keys, rows, isUpsert);
  let result: InsertResult;
  try {
    result = await keysFor(table.dataSource).insert(keyless, runnerOf(builder), () => {
      if (readsBackHere) insert.updateEntity = false;
      return mayConflict ? upsertAndReadKeys(builder, table, rows, allNew, execute) : execute();
    });
  } finally {
    if (readsBackHere) insert.updateEntity = true;
    // A builder that is run again must make new keys for objects that were not to be given theirs.
    if (!insert.updateEntity) insert.valuesSet = given;
  }
  if (readsBackHere) result.generatedMaps = await reloadDefaults(builder, table, rows);
  reportKeys(result, table, rows, { mayConflict, updatesRows: insert.updateEntity });
  if (table.dialect === 'postgres' && !mayConflict && insert.updateEntity && !insert.returning)
    reportRaw(result, table, rows);
  hideReportedKey(result, table, rows);
  return result;
}

function columnsWithNoKeys(
  { expressionMap: { insertColumns } }: InsertBuilder,
  table: KeyedTable,
  rows: ObjectLiteral[],
) {
  const brings = (key: ColumnCodec, row: ObjectLiteral) =>
    key.spec.isExisting ? bringsKey(table, key, insertColumns, row) : getKey(key.column, row) != null;
  return new Set(
    table.keys.filter((key) => !rows.some((row) => brings(key, row))).map(({ column }) => column),
  );
}

/** An insert that names its columns must name the keys too. One that selects its rows may leave them to the database. */
export function listKeyColumns(
  builder: InsertBuilder,
  { keys, dataSource, metadata }: KeyedTable,
): Promise<void> | undefined {
  const listed = builder.expressionMap.insertColumns;
  if (listed.length === 0) return undefined;
  const unlisted = keys.filter(
    ({ column, spec }) => !spec.isExisting && !listed.includes(column.propertyPath),
  );
  if (!insertClausesOf(builder).insertFromSelect) {
    builder.expressionMap.insertColumns = [...listed, ...unlisted.map(({ column }) => column.propertyPath)];
    return undefined;
  }
  const lacking = unlisted.find(({ spec }) => !spec.inDatabase);
  if (lacking) throw cannotKeySelect(lacking.label);
  const all = keysFor(dataSource);
  const fields = unlisted.flatMap(({ column }) => all.entity(metadata).keys.get(column.propertyPath) ?? []);
  return all.requireDefaults(fields, runnerOf(builder));
}

/** An INSERT … SELECT with no list of columns names the keys, and only the database can count what it selects. */
function explainTooFewColumns(error: Error, { keys }: KeyedTable): never {
  const isCount = /more target columns|Column count doesn't match|\d+ values for \d+ columns/.test(
    error.message,
  );
  const key = keys.find(({ spec }) => !spec.isExisting);
  throw isCount && key ? cannotKeySelect(key.label, error) : error;
}

function cannotKeySelect(label: string, cause?: Error): KeyflakeError {
  return new KeyflakeError(
    'UNSUPPORTED',
    `INSERT … SELECT cannot make keys for ${label}. Select the rows, then insert them; or name the other columns, and declare the key with inDatabase.`,
    { cause },
  );
}

/**
 * TypeORM pairs what it reads back with the rows by position, which hands rows each other's keys
 * when the keys are unordered or a row was not inserted.
 */
function wouldPairWrongly(
  { expressionMap: { insertColumns } }: InsertBuilder,
  table: KeyedTable,
  rows: ObjectLiteral[],
  mayConflict: boolean,
): boolean {
  const { dataSource, metadata } = table;
  const increment = incrementOf(table);
  // It counts on from the one key that MySQL and SQLite report, whatever keys the rows brought.
  if (increment)
    return (
      mayConflict ||
      (table.dialect !== 'postgres' &&
        rows.length > 1 &&
        rows.some((row) => bringsKey(table, increment, insertColumns, row)))
    );
  if (metadata.primaryColumns.some((column) => column.isGenerated)) return false;
  return mayConflict || (rows.length > 1 && !dataSource.driver.isReturningSqlSupported('insert'));
}

/** On PostgreSQL, TypeORM returns the keys that it generates. */
function reportRaw(result: InsertResult, { keys }: KeyedTable, rows: ObjectLiteral[]): void {
  const raw = result.raw as ObjectLiteral[];
  rows.forEach((row, at) => {
    const stored = raw[at] ?? {};
    for (const { column, spec } of keys) {
      const key = unmarked(column.getEntityValue(row, true));
      stored[column.databaseName] ??= spec.isInt && key != null ? Number(key) : key;
    }
    raw[at] = stored;
  });
}

/** Keys are reported as generated values, so that cascades see them. */
function reportKeys(
  result: InsertResult,
  { keys, metadata }: KeyedTable,
  rows: ObjectLiteral[],
  { mayConflict, updatesRows }: { mayConflict: boolean; updatesRows: boolean },
) {
  rows.forEach((row, index) => {
    if (mayConflict || !result.identifiers[index])
      result.identifiers[index] = metadata.getEntityIdMap(row) as ObjectLiteral;
    if (!updatesRows) return;
    const generated = result.generatedMaps[index] ?? {};
    for (const { column, form, publicIds } of keys) {
      const key = getKey(column, row);
      if (key === undefined) continue;
      // `save` passes generated values through the transformer.
      setKey(column, generated, form.unwrap && !publicIds ? form.unwrap(key) : key);
    }
    result.generatedMaps[index] = generated;
  });
}
