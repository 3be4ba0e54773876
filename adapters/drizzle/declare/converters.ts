// How a key's column converts its values for the driver, and back.
import { type SQL, sql } from 'drizzle-orm';
import { type KeyCodec, KeyflakeError, type PublicConverter, publicSpelling } from '../../kit/index.js';
import { KeySlot } from '../../sql/slots.js';
import type { SqlDialect } from '../../stores/index.js';
import { noteSent, publicColumns } from '../read/public-state.js';

import type { Definition } from './definitions.js';

export function publicFormOf(definition: () => Definition): PublicConverter {
  publicColumns.exist = true;
  return publicSpelling(() => definition().binding?.field ?? publicNotSetUp());
}

/** What Drizzle asks of a custom type. */
export function convertersOf<Value>(definition: Definition, codec: KeyCodec, dialect: SqlDialect) {
  const { isPublic, type } = definition.spec;
  // Drizzle also passes a slot, and whatever a placeholder is given: null or, for mysql2's `in (?)`, a list.
  function toDriver(value: unknown): unknown {
    if (value === null || value === undefined || value instanceof KeySlot) return value;
    if (Array.isArray(value)) return value.map(toDriver);
    const stored = codec.toStored(value, dialect);
    if (isPublic) noteSent(stored, value);
    return stored;
  }
  const mayWait = isPublic && type === 'integer';
  return {
    toDriver,
    fromDriver: (value: unknown) =>
      (mayWait && publicColumns.areReadLater ? value : codec.read(value)) as Value,
    // Drizzle 1.0 asks for this wherever a related row travels as JSON.
    forJsonSelect: (column: SQL) => inJson(column, definition, dialect),
  };
}

export const asText = (value: unknown, dialect: SqlDialect) =>
  sql`cast(${value} as ${sql.raw(dialect === 'mysql' ? 'char' : 'text')})`;

/** A key as JSON can hold it. SQLite's takes no bytes, so they go as PostgreSQL would write them. */
export function inJson(value: unknown, { spec, form }: Definition, dialect: SqlDialect): SQL {
  if (spec.type === 'integer') return asText(value, dialect);
  return form.isBinary && dialect === 'sqlite' ? sql`'\\x' || nullif(hex(${value}), '')` : sql`${value}`;
}

function publicNotSetUp(): never {
  throw new KeyflakeError(
    'NOT_SET_UP',
    'This column is public, but no database knows its table. Wrap the database, and give it the schema: withKeys(drizzle(…, { schema }), { publicIds }).',
  );
}
