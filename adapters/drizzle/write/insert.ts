// Puts a slot into an insert wherever a row lacks its key.
import { getTableColumns, is, Param, Placeholder, type Query, type Table } from 'drizzle-orm';
import { type KeyedEntity, type KeyField, KeyflakeError } from '../../kit/index.js';
import { KeySlot, type Placeholders, type SlotColumn, Slots } from '../../sql/slots.js';
import type { SqlDialect } from '../../stores/index.js';
import type { InsertConfig, Values } from '../patches/internals.js';
import { noteSent } from '../read/public-state.js';

/** One key column of one insert. */
export class InsertColumn implements SlotColumn {
  constructor(
    readonly entity: Table,
    readonly field: KeyField,
    readonly mayBeSkipped: boolean,
    private readonly driver: Driver,
  ) {}

  valueIn(row: unknown, property: string, placeholders: Placeholders): unknown {
    const given = valueIn(row as Values, property);
    const value = isPlaceholder(given) ? placeholders?.[given.name] : given;
    if (property === this.field.facts.property || value === undefined || value === null) return value;
    return getTableColumns(this.entity)[property]?.mapToDriverValue(value);
  }

  toParameter(key: unknown): unknown {
    const { field, driver } = this;
    if (key === null || (driver.bindsBigInts && typeof key === 'bigint' && !field.spec.isPublic)) return key;
    const stored = field.toStored(key, driver.dialect);
    if (field.spec.isPublic) noteSent(stored, key);
    return stored;
  }
}

interface Driver {
  dialect: SqlDialect;
  /** Whether it is known to take a bigint. */
  bindsBigInts: boolean;
  isVersion1: boolean;
}

/** The user's placeholder for a slot's key, if there is one. */
export function placeholderOf({ column, row }: KeySlot): Placeholder | undefined {
  const given = valueIn(row as Values, column.field.facts.property);
  return isPlaceholder(given) ? given : undefined;
}

const givenTickets = new WeakMap<Query, KeySlot[]>();

/** These slots are in no parameter: they only tell the counter of the keys that rows bring. */
export function noteGivenTickets(query: Query, slots: KeySlot[]): void {
  givenTickets.set(query, slots);
}

export const slotsIn = (query: Query) => Slots.in<Table>(query.params, givenTickets.get(query));

/** The insert, with a slot wherever a row lacks a key, or may turn out to. The tickets that rows bring are added to `brought`. */
export function withSlots(
  insert: InsertConfig,
  { keys }: KeyedEntity,
  driver: Driver,
  brought: KeySlot[],
): InsertConfig {
  // Drizzle has a select name every column, so its keys are the user's own.
  if (keys.size === 0 || insert.select) return insert;
  const mayBeSkipped = Boolean(insert.onConflict || insert.ignore);
  // Not by a spread, after which each row that gains a property would have a hidden class of its own.
  const values = insert.values.map((given) => Object.assign({}, given));
  for (const [property, field] of keys) {
    const column = new InsertColumn(insert.table, field, mayBeSkipped, driver);
    insert.values.forEach((given, at) => {
      const value = valueIn(given, property);
      if (!isPlaceholder(value) && !field.needsKey(value, mayBeSkipped)) {
        if (field.followsGivenKeys) brought.push(new KeySlot(column, given));
        return;
      }
      if (driver.dialect === 'mysql' && mayBeSkipped && insert.returning && !value)
        throw idOfNoRow(field.label);
      const slot = new KeySlot(column, given);
      (values[at] as Values)[property] = driver.isVersion1 ? slot : new Param(slot);
    });
  }
  if (!insert.columnList) return { ...insert, values };
  return { ...insert, values, columnList: [...new Set([...insert.columnList, ...keys.keys()])] };
}

export const isPlaceholder = (value: unknown): value is Placeholder =>
  typeof value === 'object' && value !== null && 'name' in value && is(value, Placeholder);

function valueIn(row: Values, property: string): unknown {
  const entry = row[property];
  return typeof entry === 'object' && is(entry, Param) ? entry.value : entry;
}

function idOfNoRow(label: string): KeyflakeError {
  return new KeyflakeError(
    'UNSUPPORTED',
    `$returningId() would report a new ${label} even where an old row was kept. Select the row after the upsert.`,
  );
}
