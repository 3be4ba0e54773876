import { is, Param, Placeholder, type Query } from 'drizzle-orm';
import { KeyflakeError, type PendingKey } from '../kit/index.js';
import type { SqlDialect } from '../stores/index.js';
import type { InsertConfig, Values } from './internals.js';
import type { KeyedTable } from './tables.js';

let serial = 0;

/** A placeholder for a key. It is filled each time the statement runs, where there is time to wait for a lease. */
export class KeySlot extends Placeholder {
  constructor(readonly place: (values: Values) => PendingKey) {
    super(`keyflake ${serial++}`);
  }
}

export function slotsIn({ params }: Query): KeySlot[] {
  return params.flatMap((each) => (each instanceof Param && each.value instanceof KeySlot ? each.value : []));
}

/** The insert, with a slot wherever a row lacks a key. */
export function withSlots(insert: InsertConfig, table: KeyedTable, dialect: SqlDialect): InsertConfig {
  const { keys, keyring, columns } = table;
  // Drizzle has a select name every column, so its keys are the user's own.
  if (keys.size === 0 || insert.select) return insert;
  const mayBeSkipped = Boolean(insert.onConflict || insert.ignore);
  const values = insert.values.map((given) => {
    const row = { ...given };
    for (const [property, field] of keys) {
      const column = columns[property];
      const entry = row[property];
      const isAbsent =
        !entry ||
        (is(entry, Param) && (entry.value === undefined || (entry.value === null && column?.notNull)));
      field.checkGapless({ hasValue: !isAbsent, mayBeSkipped });
      if (!isAbsent) continue;
      if (dialect === 'mysql' && mayBeSkipped && insert.returning) throw idOfNoRow(field.label);
      const place = (filled: Values) => ({
        keyring,
        field,
        scope: field.scope.map((name) => storedValue(row[name], filled)),
      });
      row[property] = new Param(new KeySlot(place), column);
    }
    return row;
  });
  return { ...insert, values };
}

function storedValue(entry: unknown, filled: Values): unknown {
  if (!is(entry, Param)) return entry;
  const value: unknown = is(entry.value, Placeholder) ? filled[entry.value.name] : entry.value;
  return value === undefined || value === null ? value : entry.encoder.mapToDriverValue(value);
}

function idOfNoRow(label: string): KeyflakeError {
  return new KeyflakeError(
    'UNSUPPORTED',
    `$returningId() would report a new ${label} even where an old row was kept. Select the row after the upsert.`,
  );
}
