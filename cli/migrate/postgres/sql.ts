// Pieces of SQL that the PostgreSQL scripts share.

import type { Column } from '../../../adapters/catalog/catalog.js';
import { quote } from '../../../adapters/stores/dialects/index.js';
import { doBlock, postgresLiteral as literal } from '../../../adapters/stores/dialects/postgres.js';
import { type Catalog, sqlName } from '../../catalog/catalog.js';

export const name = (text: string) => quote('postgres', text);

export const wideTypeOf = ({ itemMax }: Column) => (itemMax ? 'bigint[]' : 'bigint');

/** Begins a query. `col` then has the pg_attribute rows of these columns, in their tables and all partitions. */
export function withColumns(catalog: Catalog, columns: Column[]): string {
  const arrayOf = (textOf: (column: Column) => string) =>
    `ARRAY[${columns.map(textOf).map(literal).join(', ')}]::text[]`;
  return `WITH RECURSIVE family (id, name, is_root) AS (
    SELECT t::regclass::oid, c, true
    FROM unnest(${arrayOf(({ table }) => sqlName(catalog, table))}, ${arrayOf((column) => column.name)}) AS given (t, c)
    UNION SELECT inhrelid, name, false FROM pg_inherits JOIN family ON inhparent = id),
  col AS (SELECT a.*, is_root FROM family JOIN pg_attribute a ON attrelid = id AND attname = name)`;
}

/** Stops the script if the query, which selects problems, finds any. */
export const failOn = (problems: string) =>
  doBlock(`DECLARE problems text := (SELECT string_agg(DISTINCT problem, ' ') FROM (
  ${problems}) AS found (problem));
BEGIN IF problems IS NOT NULL THEN RAISE 'keyflake: %', problems; END IF; END`);
