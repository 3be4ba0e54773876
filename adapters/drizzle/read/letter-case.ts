// Other writers may have stored a text key in another letter case, so a statement asks the table which one it has.

import {
  type Column,
  getTableColumns,
  Param,
  type Placeholder,
  type SQL,
  sql,
  type Table,
} from 'drizzle-orm';
import { type KeyedEntity, type KeyField, quote, storedSpelling } from '../../kit/index.js';
import { isNativeUuid } from '../../sql/column-types.js';
import { KeySlot } from '../../sql/slots.js';
import type { SqlDialect } from '../../stores/index.js';
import { definitionOf } from '../declare/definitions.js';
import { originalOf } from '../patches/internals.js';
import { type InsertColumn, isPlaceholder, placeholderOf } from '../write/insert.js';

/** The SQL to put in place of a column's parameter, if it needs any. */
export type LookUp = (column: Column | undefined, value: unknown) => SQL | undefined;

export function letterCaseLookUp(entityOf: (table: Table) => KeyedEntity, dialect: SqlDialect): LookUp {
  /** The column may be that of an alias. */
  function keyIn(column: Column): KeyField | undefined {
    const { type = 'integer', isPublic } = definitionOf(column)?.spec ?? {};
    if (type === 'integer' || isPublic) return undefined;
    const table = originalOf(column);
    const [property] =
      Object.entries<Column>(getTableColumns(table)).find(([, each]) => each.name === column.name) ?? [];
    return property ? entityOf(table).property(property)?.key : undefined;
  }

  /** The value is not known yet, so the table is always asked. */
  function ofPlaceholder(key: KeyField | undefined, given: Placeholder, inOwnCase: Param) {
    if (!key?.hasLetterCase || isNativeUuid(key.spec.type, dialect)) return undefined;
    const { schema, table, column } = key.facts;
    const [from, name] = [sql.raw(quote(dialect, schema, table)), sql.raw(quote(dialect, column))];
    const stored = sql`select ${name} as k from ${from} where ${name} = ${given} limit 1`;
    return sql`coalesce((select k from (${stored}) as keyflake), ${inOwnCase})`;
  }

  function ofSlot(slot: KeySlot): SQL | undefined {
    const { field } = slot.column as InsertColumn;
    const given = field.hasLetterCase && !field.spec.isPublic ? placeholderOf(slot) : undefined;
    return given && ofPlaceholder(field, given, new Param(slot));
  }

  return (column, value) => {
    if (value instanceof KeySlot) return ofSlot(value);
    if (!column) return undefined;
    if (isPlaceholder(value)) return ofPlaceholder(keyIn(column), value, new Param(value, column));
    const key = typeof value === 'string' ? keyIn(column) : undefined;
    const stored = key && storedSpelling(key, key.facts, value, dialect);
    return stored ? sql.raw(stored) : undefined;
  };
}
