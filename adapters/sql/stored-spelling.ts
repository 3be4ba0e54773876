// Finds a text key that another writer has stored in another letter case.
import type { SqlDialect } from '../stores/dialects/dialect.js';
import { quote } from '../stores/dialects/index.js';

/** No quote or backslash, so it is safe as a literal; and PostgreSQL's uuid takes it, if it is a UUID. */
const PLAIN_TEXT = /^[\w-]+$/;

/**
 * Other writers may have stored a text key in another letter case. For a value that is not in our own letter case,
 * this is SQL that gives it as it is if the key's table has it so, and otherwise in ours.
 */
export function storedSpelling(
  codec: { hasLetterCase: boolean; parse(value: unknown): unknown },
  { schema, table, column }: { schema?: string; table: string; column: string },
  value: unknown,
  dialect: SqlDialect,
): string | undefined {
  if (!codec.hasLetterCase || typeof value !== 'string') return undefined;
  const [given, own] = [value.trim(), codec.parse(value)];
  if (given === own || !PLAIN_TEXT.test(given)) return undefined;
  const stored = `SELECT ${quote(dialect, column)} AS k FROM ${quote(dialect, schema, table)} WHERE ${quote(dialect, column)} = '${given}' LIMIT 1`;
  // MySQL lets a write read its own table only through a derived one.
  return `COALESCE((SELECT k FROM (${stored}) AS keyflake), '${own}')`;
}
