import type { InsertResult, ObjectLiteral } from 'typeorm';
import { KeyflakeError } from '../kit/index.js';
import { upsertAndReadKeys } from './conflicts.js';
import { keysFor } from './host.js';
import { type InsertBuilder, insertClausesOf, runnerOf } from './internals.js';
import { newRows } from './new-rows.js';
import type { KeyedTable } from './registry.js';
import { reloadDefaults } from './reload-defaults.js';
import { copyOf, getKey, setKey } from './row-values.js';
import { unmarked } from './spellings.js';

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

  const mayConflict = Boolean(insert.onUpdate || insert.onIgnore || insertClausesOf(builder).onConflict);
  const readsBackHere = insert.updateEntity && wouldPairWrongly(table, rows, mayConflict);
  const allNew = mayConflict ? columnsWithNoKeys(table, rows) : undefined;
  const keyless = newRows(table, table.keys, rows, mayConflict);
  const result = await keysFor(table.dataSource).insert(keyless, runnerOf(builder), async () => {
    if (readsBackHere) insert.updateEntity = false;
    try {
      return await (allNew ? upsertAndReadKeys(builder, table, rows, allNew, execute) : execute());
    } finally {
      if (readsBackHere) insert.updateEntity = true;
      // A builder that is run again must make new keys for objects that were not to be given theirs.
      if (!insert.updateEntity) insert.valuesSet = given;
    }
  });
  if (readsBackHere) result.generatedMaps = await reloadDefaults(builder, table, rows);
  reportKeys(result, table, rows, { mayConflict, updatesRows: insert.updateEntity });
  if (table.dialect === 'postgres' && !mayConflict && insert.updateEntity && !insert.returning)
    reportRaw(result, table, rows);
  return result;
}

function columnsWithNoKeys({ keys }: KeyedTable, rows: ObjectLiteral[]) {
  return new Set(
    keys.map(({ column }) => column).filter((column) => rows.every((row) => getKey(column, row) == null)),
  );
}

/** An insert that names its columns must name the keys too. One that selects its rows may leave them to the database. */
export function listKeyColumns(
  builder: InsertBuilder,
  { keys, dataSource, metadata }: KeyedTable,
): Promise<void> | undefined {
  const listed = builder.expressionMap.insertColumns;
  if (listed.length === 0) return undefined;
  const unlisted = keys.filter(({ column }) => !listed.includes(column.propertyPath));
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
  throw isCount ? cannotKeySelect(`${keys[0]?.label}`, error) : error;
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
  { dataSource, metadata }: KeyedTable,
  rows: ObjectLiteral[],
  mayConflict: boolean,
): boolean {
  if (metadata.primaryColumns.some((column) => column.isGenerated)) return false;
  return mayConflict || (rows.length > 1 && !dataSource.driver.isReturningSqlSupported('insert'));
}

/** On PostgreSQL, TypeORM returns the keys that it generates. */
function reportRaw(result: InsertResult, { keys }: KeyedTable, rows: ObjectLiteral[]): void {
  const raw = result.raw as ObjectLiteral[];
  rows.forEach((row, at) => {
    const stored = raw[at] ?? {};
    for (const { column, definition } of keys) {
      const key = unmarked(column.getEntityValue(row, true));
      stored[column.databaseName] ??= definition.isInt ? Number(key) : key;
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
    for (const { column, spelling, publicIds } of keys) {
      const key = getKey(column, row);
      // `save` passes generated values through the transformer.
      setKey(column, generated, spelling.unwrap && !publicIds ? spelling.unwrap(key) : key);
    }
    result.generatedMaps[index] = generated;
  });
}
