// The swap of the columns themselves, with their defaults, sequences, grants and comments.

import type { Column } from '../../../adapters/catalog/catalog.js';
import { postgresLiteral as literal } from '../../../adapters/stores/dialects/postgres.js';
import type { Row } from '../../catalog/reader.js';
import type { Plan } from '../plan.js';
import { name } from '../postgres/sql.js';
import { withAffected } from './affected.js';
import { dropCopier, EQUAL, FILLED, type ShadowedTable, shadowOf } from './shadows.js';

const ALTER = "format('ALTER TABLE ONLY %s ALTER COLUMN %I ', attrelid::regclass, attname)";
const GRANTEE =
  "CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END || CASE WHEN is_grantable THEN ' WITH GRANT OPTION' ELSE '' END";

/** Selects the statements that give the new columns what the old ones had. From PostgreSQL 18, NOT NULL has a name. */
const SETTINGS = `SELECT unnest(ARRAY[
    CASE WHEN attnotnull AND is_root THEN format('ALTER TABLE %s ', attrelid::regclass) || COALESCE(
      (SELECT format('ADD CONSTRAINT %I %s', conname, pg_get_constraintdef(oid)) FROM pg_constraint
        WHERE contype = 'n' AND conrelid = attrelid AND conkey = ARRAY[attnum]),
      format('ALTER COLUMN %I SET NOT NULL', attname)) END,
    ${ALTER} || 'SET DEFAULT ' || pg_get_expr(adbin, adrelid),
    ${ALTER} || 'SET STATISTICS ' || NULLIF(attstattarget, -1),
    ${ALTER} || 'SET (' || array_to_string(attoptions, ', ') || ')',
    format('COMMENT ON COLUMN %s.%I IS ', attrelid::regclass, attname) || quote_literal(col_description(attrelid, attnum))]
    || ARRAY(SELECT format('GRANT %s (%I) ON %s TO %s', privilege_type, attname, attrelid::regclass, ${GRANTEE}) FROM aclexplode(attacl))) AS sql
  FROM col LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
  UNION ALL SELECT unnest(ARRAY[pg_get_statisticsobjdef(oid), format('ALTER %s OWNER TO %s', what, stxowner::regrole),
    'COMMENT ON ' || what || ' IS ' || quote_literal(obj_description(oid, 'pg_statistic_ext'))])
  FROM pg_statistic_ext, format('STATISTICS %s.%I', stxnamespace::regnamespace, stxname) AS what
  WHERE ('pg_statistic_ext'::regclass, oid) IN (TABLE needing)`;

/** The sequences that belong to the columns, and would be dropped with them. */
const SEQUENCES = `SELECT s.oid::regclass AS sequence, attrelid::regclass AS table, attname AS column, attidentity AS identity,
    seqincrement AS increment,
    concat_ws(' ', 'SEQUENCE NAME ' || s.oid::regclass, 'START WITH ' || seqstart, 'INCREMENT BY ' || seqincrement, 'CACHE ' || seqcache,
      'MINVALUE ' || seqmin, CASE WHEN seqmax NOT IN (32767, 2147483647) THEN 'MAXVALUE ' || seqmax END, CASE WHEN seqcycle THEN 'CYCLE' END) AS options,
    to_json(array_remove(ARRAY(SELECT format('GRANT %s ON SEQUENCE %s TO %s', privilege_type, s.oid::regclass, ${GRANTEE}) FROM aclexplode(relacl))
      || ('COMMENT ON SEQUENCE ' || s.oid::regclass || ' IS ' || quote_literal(obj_description(s.oid, 'pg_class'))), NULL))::text AS settings
  FROM col JOIN pg_depend ON classid = 'pg_class'::regclass AND refobjid = attrelid AND refobjsubid = attnum
    JOIN pg_class s ON s.oid = objid JOIN pg_sequence ON seqrelid = s.oid ORDER BY 2, 3`;

type Sequence = Row<'sequence' | 'table' | 'column' | 'identity' | 'increment' | 'options' | 'settings'>;

export async function columnsOf(plan: Plan, tables: ShadowedTable[]) {
  const { catalog, widened } = plan;
  const read = <Name extends string>(query: string) =>
    catalog.reader.all<Name>(`${withAffected(plan)} ${query}`);
  const settings = await read<'sql'>(SETTINGS);
  const sequences = (await read<keyof Sequence>(SEQUENCES)).map(carryOver);
  const required = await read<'schema' | 'table' | 'column'>(
    `SELECT nspname AS schema, relname AS table, attname AS column
     FROM col JOIN pg_class c ON c.oid = attrelid JOIN pg_namespace n ON n.oid = relnamespace WHERE attnotnull`,
  );
  const isRequired = ({ table, name: column }: Column) =>
    required.some((row) => row.schema === table.schema && row.table === table.name && row.column === column);

  const replace = (table: ShadowedTable) => [
    ...dropCopier(table),
    `ALTER TABLE ${table.sqlName} DROP CONSTRAINT ${EQUAL}, ${table.columns.map((column) => `DROP COLUMN ${name(column.name)}`).join(', ')}`,
    ...table.columns.map(
      (column) =>
        `ALTER TABLE ${table.sqlName} RENAME ${name(shadowOf(column.name))} TO ${name(column.name)}`,
    ),
  ];
  return {
    required: new Set(widened.filter(isRequired)),
    replace: [...sequences.flatMap(({ before }) => before), ...tables.flatMap(replace)],
    restore: [
      ...settings.flatMap(({ sql }) => sql ?? []),
      ...sequences.flatMap(({ after }) => after),
      ...tables.map((table) => `ALTER TABLE ${table.sqlName} DROP CONSTRAINT ${FILLED}`),
    ],
  };
}

/** A serial's sequence can change its owner. An identity's cannot, so a new one goes on from where it was. */
function carryOver(
  { sequence, table, column, identity, increment, options, settings }: Sequence,
  index: number,
) {
  if (!identity)
    return { before: [`ALTER SEQUENCE ${sequence} OWNED BY ${table}.${name(shadowOf(column))}`], after: [] };
  const state = `pg_temp.keyflake_sequence_${index}`;
  return {
    before: [
      // It changes nothing, and keeps others from taking a number.
      `ALTER SEQUENCE ${sequence} INCREMENT BY ${increment}`,
      `CREATE TABLE ${state} AS SELECT last_value, is_called FROM ${sequence}`,
    ],
    after: [
      `ALTER TABLE ${table} ALTER COLUMN ${name(column)} ADD GENERATED ${identity === 'a' ? 'ALWAYS' : 'BY DEFAULT'} AS IDENTITY (${options})`,
      `SELECT setval(${literal(sequence)}, last_value, is_called) FROM ${state}`,
      ...(JSON.parse(settings) as string[]),
    ],
  };
}
