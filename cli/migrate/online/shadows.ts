// Each narrow column gets a wide "shadow" beside it, which a trigger keeps equal until it takes the column's place.
import { createHash } from 'node:crypto';
import type { Column, Table } from '../../../adapters/catalog/catalog.js';
import { quote } from '../../../adapters/stores/dialects/index.js';
import { dollarQuoted, postgresLiteral as literal } from '../../../adapters/stores/dialects/postgres.js';
import { sqlName } from '../../catalog/catalog.js';
import { byTable, type Plan } from '../plan.js';
import { name, wideTypeOf } from '../postgres/sql.js';

/** Triggers fire in the order of their names, and this one must see what the user's have made of a row. */
export const TRIGGER = '~keyflake';
/** The check that proves the fill. */
export const EQUAL = 'keyflake_equal';
/** The check that spares SET NOT NULL its scan. */
export const FILLED = 'keyflake_filled';

export const hashOf = (...parts: string[]) =>
  createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 12);

/** Short enough for any name, and the same in every script. */
export const shadowOf = (column: string) =>
  /^\w{1,40}$/.test(column) ? `keyflake_${column}` : `keyflake_${hashOf(column)}`;

export interface ShadowedTable {
  table: Table;
  sqlName: string;
  columns: Column[];
  /** The trigger's function. */
  copier: string;
  /** Makes the shadows of a row equal, as the SET of an UPDATE. */
  assignments: string;
  areEqual: string;
}

export function shadowedTables({ catalog, widened }: Plan): ShadowedTable[] {
  return byTable(widened).map(([table, columns]) => ({
    table,
    sqlName: sqlName(catalog, table),
    columns,
    copier: quote('postgres', table.schema, `keyflake_copy_${hashOf(table.name)}`),
    assignments: columns.map((column) => `${name(shadowOf(column.name))} = ${name(column.name)}`).join(', '),
    areEqual: columns
      .map(
        (column) =>
          `${name(shadowOf(column.name))} IS NOT DISTINCT FROM ${name(column.name)}::${wideTypeOf(column)}`,
      )
      .join(' AND '),
  }));
}

/** `required` are the columns that are NOT NULL. */
export function addShadows(
  { sqlName: table, columns, copier, areEqual }: ShadowedTable,
  required: Set<Column>,
): string[] {
  const copies = columns.map((column) => `NEW.${name(shadowOf(column.name))} := NEW.${name(column.name)};`);
  const filled = columns
    .filter((column) => required.has(column))
    .map((column) => `${name(shadowOf(column.name))} IS NOT NULL`);
  return [
    `ALTER TABLE ${table} ${columns.map((column) => `ADD COLUMN ${name(shadowOf(column.name))} ${wideTypeOf(column)}`).join(', ')}`,
    `CREATE FUNCTION ${copier}() RETURNS trigger LANGUAGE plpgsql AS ${dollarQuoted(`BEGIN ${copies.join(' ')} RETURN NEW; END`, 'body')}`,
    `CREATE TRIGGER ${name(TRIGGER)} BEFORE INSERT OR UPDATE ON ${table} FOR EACH ROW EXECUTE FUNCTION ${copier}()`,
    `ALTER TABLE ${table} ENABLE ALWAYS TRIGGER ${name(TRIGGER)}`,
    `ALTER TABLE ${table} ADD CONSTRAINT ${EQUAL} CHECK (${areEqual}) NOT VALID, ADD CONSTRAINT ${FILLED} CHECK (${filled.join(' AND ') || 'true'}) NOT VALID`,
  ];
}

export const dropCopier = ({ sqlName: table, copier }: ShadowedTable) => [
  `DROP TRIGGER IF EXISTS ${name(TRIGGER)} ON ${table}`,
  `DROP FUNCTION IF EXISTS ${copier}()`,
];

/** The rest of a query that finds the check of a run on other columns of this table. All runs use the same names. */
export function anotherRunOn({ sqlName: table, columns }: ShadowedTable): string {
  const own = `ARRAY[${columns.flatMap((column) => [column.name, shadowOf(column.name)]).map(literal)}]::name[]`;
  return `FROM pg_constraint, LATERAL (SELECT array_agg(attname) FROM pg_attribute WHERE attrelid = conrelid AND attnum = ANY (conkey)) AS checked (names)
  WHERE conrelid = ${literal(table)}::regclass AND conname = '${EQUAL}' AND NOT (names @> ${own} AND names <@ ${own})`;
}
