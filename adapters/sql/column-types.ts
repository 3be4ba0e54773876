// The SQL type of a key's column. TypeORM and Drizzle each start from this.
import type { SqlDialect } from '../stores/dialects/dialect.js';

/** A key, and how the user wants it stored. */
export interface StoredKey {
  /** Such as `integer`, `uuid`, or `text` for the keys of a user's function. */
  type: string;
  width: { text: number; bytes: number };
  isBinary?: boolean;
  /** An integer of 32 bits. */
  isInt?: boolean;
  /** For the keys of a user's function, whose width is not known. */
  length?: number | string;
}

const BINARY_TYPES = { mysql: 'binary', postgres: 'bytea', sqlite: 'blob' } as const;
const DEFAULT_TEXT_LENGTH = 255;

/** `length` is empty for a type that takes none. */
export function columnTypeOf(dialect: SqlDialect, key: StoredKey): { type: string; length: string } {
  if (key.isBinary)
    return { type: BINARY_TYPES[dialect], length: dialect === 'mysql' ? `${key.width.bytes}` : '' };
  if (key.type === 'integer') return { type: key.isInt ? intOf(dialect) : 'bigint', length: '' };
  if (isNativeUuid(key.type, dialect)) return { type: 'uuid', length: '' };
  return { type: 'varchar', length: textLengthOf(key) };
}

const intOf = (dialect: SqlDialect) => (dialect === 'mysql' ? 'int' : 'integer');

export function textLengthOf({ type, width, length }: StoredKey): string {
  return `${type === 'text' ? length || DEFAULT_TEXT_LENGTH : width.text}`;
}

/** PostgreSQL's own `uuid` is 16 bytes already, and has no letter case. */
export function isNativeUuid(type: string, dialect: SqlDialect | undefined): boolean {
  return type === 'uuid' && dialect === 'postgres';
}

/** Whether the `type` that a user gave a column means 32 bits. */
export const namesInt = (type: unknown) => /^int(eger|4)?$/i.test(`${type}`.trim());

/** The largest value of an integer column. */
export function largestInteger(bits: number, isUnsigned = false): bigint {
  return 2n ** BigInt(isUnsigned ? bits : bits - 1) - 1n;
}
