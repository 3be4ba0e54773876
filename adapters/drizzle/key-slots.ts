import { type Column, getTableColumns, is, Param, Placeholder, type Query, type Table } from 'drizzle-orm';
import { type KeyedEntity, KeyflakeError, type NewRow } from '../kit/index.js';
import type { SqlDialect } from '../stores/index.js';
import type { InsertConfig, Values } from './internals.js';

/** Whole numbers are cheaper to look up than new strings, and no user names a placeholder so. */
let serial = 2 ** 30;

/** A placeholder for a key. It is filled each time the statement runs, where there is time to wait for a lease. */
export class KeySlot extends Placeholder {
  constructor(
    private readonly insert: { table: Table; mayBeSkipped: boolean },
    private readonly property: string,
    /** As the user gave it. */
    private readonly row: Values,
  ) {
    super(serial++ as unknown as string);
  }

  /** The row in one run of the statement, whose placeholders have these values. The key is added to them. */
  rowIn(values: Values): NewRow<Table> {
    const { insert, property, row, name } = this;
    values[name] = givenValue(row[property], values);
    return {
      entity: insert.table,
      mayBeSkipped: insert.mayBeSkipped,
      only: property,
      get: (wanted) =>
        wanted === property
          ? values[name]
          : storedValue(insert.table, wanted, givenValue(row[wanted], values)),
      set(_, key) {
        values[name] = key;
      },
    };
  }
}

export function slotsIn({ params }: Query): KeySlot[] {
  const slots: KeySlot[] = [];
  for (const each of params as (Partial<Param> | undefined)[])
    if (each?.value instanceof KeySlot) slots.push(each.value);
  return slots;
}

/** The insert, with a slot wherever a row lacks a key, or may turn out to. */
export function withSlots(
  insert: InsertConfig,
  { keys }: KeyedEntity,
  dialect: SqlDialect,
  isVersion1: boolean,
): InsertConfig {
  // Drizzle has a select name every column, so its keys are the user's own.
  if (keys.size === 0 || insert.select) return insert;
  const about = { table: insert.table, mayBeSkipped: Boolean(insert.onConflict || insert.ignore) };
  const columns: Record<string, Column> = getTableColumns(insert.table);
  const values = insert.values.map((given) => {
    const row = { ...given };
    for (const [property, field] of keys) {
      const value = given[property] && unwrapped(given[property]);
      const isPlaceholder = value !== undefined && is(value, Placeholder);
      if (!isPlaceholder && !field.needsKey(value, about.mayBeSkipped)) continue;
      if (dialect === 'mysql' && about.mayBeSkipped && insert.returning && !isPlaceholder)
        throw idOfNoRow(field.label);
      const slot = new KeySlot(about, property, given);
      row[property] = isVersion1 ? slot : new Param(slot, columns[property]);
    }
    return row;
  });
  return {
    ...insert,
    values,
    columnList: insert.columnList && [...new Set([...insert.columnList, ...keys.keys()])],
  };
}

const unwrapped = (entry: unknown): unknown => (is(entry, Param) ? entry.value : entry);

function givenValue(entry: unknown, values: Values): unknown {
  const value = entry && unwrapped(entry);
  return value && is(value, Placeholder) ? values[value.name] : value;
}

function storedValue(table: Table, property: string, value: unknown): unknown {
  const columns: Record<string, Column> = getTableColumns(table);
  return value === undefined || value === null ? value : columns[property]?.mapToDriverValue(value);
}

function idOfNoRow(label: string): KeyflakeError {
  return new KeyflakeError(
    'UNSUPPORTED',
    `$returningId() would report a new ${label} even where an old row was kept. Select the row after the upsert.`,
  );
}
