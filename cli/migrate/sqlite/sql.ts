// Quoting, for SQLite's scripts.
import { quote } from '../../../adapters/stores/dialects/index.js';

export const literal = (text: string) => `'${text.replaceAll("'", "''")}'`;
export const name = (text: string) => quote('sqlite', text);

/** A row of sqlite_schema. */
export type Entry = Record<'type' | 'name' | 'owner' | 'body', string>;
