import { getTableColumns, is, Param, Placeholder, type Query, type Table } from 'drizzle-orm';
import { type KeyedEntity, type KeyField, KeyflakeError, type NewRow } from '../kit/index.js';
import type { SqlDialect } from '../stores/index.js';
import type { InsertConfig, Values } from './internals.js';
import { noteSent } from './public-state.js';

/** One key column of one insert. */
interface KeyColumn {
  table: Table;
  field: KeyField;
  dialect: SqlDialect;
  /** Whether the driver is known to take a bigint. */
  bindsBigInts: boolean;
  mayBeSkipped: boolean;
}

/** A parameter that is filled each time the statement runs, where there is time to wait for a lease. */
export class KeySlot {
  constructor(
    readonly column: KeyColumn,
    /** As the user gave it. */
    readonly row: Values,
  ) {}

  /** The user's placeholder for the key, if there is one. */
  get placeholder(): Placeholder | undefined {
    const given = valueIn(this.row, this.column.field.facts.property);
    return isPlaceholder(given) ? given : undefined;
  }

  toJSON(): string {
    return `<new ${this.column.field.label}>`;
  }
}

/** A slot's row in one run of the statement. */
export class SlotRow implements NewRow<Table> {
  readonly entity: Table;
  readonly only: string;
  readonly mayBeSkipped: boolean;
  /** What the user's placeholder was given, or the new key. */
  key: unknown;

  constructor(
    readonly slot: KeySlot,
    private readonly placeholders: Values | undefined,
  ) {
    this.entity = slot.column.table;
    this.only = slot.column.field.facts.property;
    this.mayBeSkipped = slot.column.mayBeSkipped;
    this.key = this.given(this.only);
  }

  get(property: string): unknown {
    if (property === this.only) return this.key;
    const value = this.given(property);
    return value === undefined || value === null
      ? value
      : getTableColumns(this.entity)[property]?.mapToDriverValue(value);
  }

  set(_: string, key: unknown): void {
    this.key = key;
  }

  get parameter(): unknown {
    const { field, dialect, bindsBigInts } = this.slot.column;
    const isAsItIs =
      this.key === null || (bindsBigInts && typeof this.key === 'bigint' && !field.spec.isPublic);
    if (isAsItIs) return this.key;
    const stored = field.toStored(this.key, dialect);
    if (field.spec.isPublic) noteSent(stored, this.key);
    return stored;
  }

  private given(property: string): unknown {
    const value = valueIn(this.slot.row, property);
    return isPlaceholder(value) ? this.placeholders?.[value.name] : value;
  }
}

const givenTickets = new WeakMap<Query, KeySlot[]>();

/** These slots are in no parameter: they only tell the counter of the keys that rows bring. */
export function noteGivenTickets(query: Query, slots: KeySlot[]): void {
  givenTickets.set(query, slots);
}

/** A statement's slots, and a way to put their keys among its parameters. */
export function slotsIn(query: Query) {
  const { params } = query;
  const positions: number[] = [];
  for (let at = 0; at < params.length; at++) if (params[at] instanceof KeySlot) positions.push(at);
  const given = givenTickets.get(query);
  if (positions.length === 0 && !given) return undefined;
  const slots = positions.map((at) => params[at] as KeySlot).concat(given ?? []);
  return {
    rowsFor: (placeholders?: Values) => slots.map((slot) => new SlotRow(slot, placeholders)),
    fill(into: unknown[], rows: SlotRow[]): unknown[] {
      for (let each = 0; each < positions.length; each++)
        into[positions[each] as number] = rows[each]?.parameter;
      return into;
    },
  };
}

/** The insert, with a slot wherever a row lacks a key, or may turn out to. The tickets that rows bring are added to `brought`. */
export function withSlots(
  insert: InsertConfig,
  { keys }: KeyedEntity,
  {
    dialect,
    bindsBigInts,
    isVersion1,
  }: Pick<KeyColumn, 'dialect' | 'bindsBigInts'> & { isVersion1: boolean },
  brought: KeySlot[],
): InsertConfig {
  // Drizzle has a select name every column, so its keys are the user's own.
  if (keys.size === 0 || insert.select) return insert;
  const mayBeSkipped = Boolean(insert.onConflict || insert.ignore);
  // Not by a spread, after which each row that gains a property would have a hidden class of its own.
  const values = insert.values.map((given) => Object.assign({}, given));
  for (const [property, field] of keys) {
    const column = { table: insert.table, field, dialect, bindsBigInts, mayBeSkipped };
    insert.values.forEach((given, at) => {
      const value = valueIn(given, property);
      if (!isPlaceholder(value) && !field.needsKey(value, mayBeSkipped)) {
        if (field.followsGivenKeys) brought.push(new KeySlot(column, given));
        return;
      }
      if (dialect === 'mysql' && mayBeSkipped && insert.returning && !value) throw idOfNoRow(field.label);
      const slot = new KeySlot(column, given);
      (values[at] as Values)[property] = isVersion1 ? slot : new Param(slot);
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
