import type { DataSource, EntityMetadata, InsertResult, ObjectLiteral } from 'typeorm';
import { KeyflakeError } from '../../src/errors.js';
import type { Key } from '../kit/key-value.js';
import type { Keyring, KeyTarget } from '../kit/keyring.js';
import type { SqlDialect } from '../stores/dialects/dialect.js';
import { type ColumnMetadata, type KeyDefinition, toProperty } from './column-mapping.js';
import { copyOf, getKey, setKey } from './row-values.js';
import { type InsertBuilder, StoredRows } from './stored-rows.js';

export interface KeyedColumn extends KeyTarget {
  column: ColumnMetadata;
  definition: KeyDefinition;
}

export interface KeyedEntity {
  dataSource: DataSource;
  dialect: SqlDialect;
  metadata: EntityMetadata;
  keyring: Keyring;
  keys: KeyedColumn[];
}

/** Every write path of TypeORM ends here. Keys are reported as generated values, so cascades see them. */
export async function insertWithKeys(
  builder: InsertBuilder,
  entity: KeyedEntity,
  execute: () => Promise<InsertResult>,
) {
  const { expressionMap: insert } = builder;
  const { metadata, keys, dataSource } = entity;
  const listed = insert.insertColumns;
  const unlisted = keys
    .map(({ column }) => column.propertyPath)
    .filter((path) => listed.length > 0 && !listed.includes(path));
  if (Object(insert).insertFromSelect && unlisted.length > 0) {
    throw new KeyflakeError(
      'UNSUPPORTED',
      `INSERT … SELECT cannot make keys for ${metadata.name}.${unlisted[0]}. Select the rows, then insert them.`,
    );
  }
  const rows = writableRows(insert.valuesSet);
  if (rows.length === 0) return execute();
  insert.valuesSet = rows;
  insert.insertColumns = [...listed, ...unlisted];

  const stored = new StoredRows(builder, entity);
  for (const key of keys) await assignKeys(entity, key, rows, stored);

  const mayConflict = Boolean(insert.onUpdate || insert.onIgnore || Object(insert).onConflict);
  if (mayConflict) protectKeys(builder, keys);
  // TypeORM pairs what it reads back with the rows by position, which hands rows each other's keys
  // when the keys are unordered or a row was not inserted.
  const pairsWrongly =
    mayConflict || (rows.length > 1 && !dataSource.driver.isReturningSqlSupported('insert'));
  const readBackHere =
    insert.updateEntity && pairsWrongly && !metadata.primaryColumns.some((column) => column.isGenerated);
  if (readBackHere) insert.updateEntity = false;
  const result = await execute().finally(() => {
    if (readBackHere) insert.updateEntity = true;
  });

  if (mayConflict) {
    for (const key of keys) {
      const found = await stored.keysOfConflicts(key.column, rows);
      for (const [row, value] of found) setKey(key.column, row, value);
    }
  }
  if (readBackHere) result.generatedMaps = await stored.reloadDefaults(rows);
  rows.forEach((row, index) => {
    const generated = result.generatedMaps[index] ?? {};
    for (const { column } of keys) setKey(column, generated, getKey(column, row));
    result.generatedMaps[index] = generated;
    if (mayConflict || !result.identifiers[index])
      result.identifiers[index] = metadata.getEntityIdMap(row) as ObjectLiteral;
  });
  return result;
}

function writableRows(values: ObjectLiteral | ObjectLiteral[] = []): ObjectLiteral[] {
  return (Array.isArray(values) ? values : [values]).map((row) => (Object.isFrozen(row) ? copyOf(row) : row));
}

async function assignKeys(entity: KeyedEntity, key: KeyedColumn, rows: ObjectLiteral[], stored: StoredRows) {
  const { column, definition } = key;
  const keyless: number[] = [];
  for (let at = 0; at < rows.length; at++) {
    const given = getKey(column, rows[at] as ObjectLiteral);
    if (given === undefined || (given === null && !column.isNullable)) keyless.push(at);
  }
  if (keyless.length === 0) return;
  const made = await entity.keyring.take(key, keyless.length, () => stored.largestKey(key));
  keyless.forEach((at, index) => {
    const row = rows[at] as ObjectLiteral;
    // A row that has a key by now is an object listed twice, or in two inserts at once.
    if (getKey(column, row) != null) rows[at] = copyOf(row);
    setKey(column, rows[at] as ObjectLiteral, toProperty(definition, made[index] as Key));
  });
}

function protectKeys({ expressionMap: insert }: InsertBuilder, keys: KeyedColumn[]): void {
  const { overwrite } = insert.onUpdate ?? {};
  if (!overwrite?.length) return;
  const others = overwrite.filter((name) => !keys.some(({ column }) => column.databaseName === name));
  if (others.length > 0) insert.onUpdate = { ...insert.onUpdate, overwrite: others };
  else Object.assign(insert, { onUpdate: undefined, onIgnore: true });
}
