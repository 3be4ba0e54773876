// Checks and foreign keys come back NOT VALID in the swap, which binds new rows. Old rows are read afterwards, unlocked.
import { postgresLiteral as literal } from '../../../adapters/stores/dialects/postgres.js';
import type { Row } from '../../catalog/reader.js';
import type { Plan } from '../plan.js';
import { name } from '../postgres/sql.js';
import { withAffected } from './affected.js';
import { locked, onlyIf } from './procedures.js';

type Constraint = Row<
  'table' | 'name' | 'type' | 'definition' | 'is_valid' | 'is_top' | 'is_partitioned' | 'comment' | 'tables'
>;

/** Those of partitions come before their parents'. A foreign key's copies for each partition of its target are left out. */
const CONSTRAINTS = `SELECT conrelid::regclass AS table, conname AS name, contype AS type, convalidated AS is_valid,
    regexp_replace(pg_get_constraintdef(k.oid), ' NOT VALID$', '') AS definition, conparentid = 0 AS is_top,
    relkind = 'p' AS is_partitioned, obj_description(k.oid, 'pg_constraint') AS comment,
    (SELECT json_agg(DISTINCT id::regclass::text) FROM unnest(ARRAY[conrelid, NULLIF(confrelid, 0)]) AS root,
      LATERAL (SELECT root UNION SELECT relid FROM pg_partition_tree(root)) AS family (id) WHERE id IS NOT NULL)::text AS tables
  FROM pg_constraint k JOIN pg_class t ON t.oid = conrelid
  WHERE contype = 'c' AND coninhcount = 0 AND ('pg_constraint'::regclass, k.oid) IN (TABLE needing)
    OR k.oid IN (SELECT oid FROM foreign_key) AND NOT EXISTS (SELECT FROM pg_constraint WHERE oid = k.conparentid AND conrelid = k.conrelid)
  ORDER BY (SELECT COUNT(*) FROM pg_partition_ancestors(conrelid)) DESC, conname, conrelid`;

export async function constraintsOf(plan: Plan) {
  const all: Constraint[] = await plan.catalog.reader.all(`${withAffected(plan)} ${CONSTRAINTS}`);
  // Before PostgreSQL 18, a partitioned table takes no foreign key that is NOT VALID. But it adopts those that its partitions have, unread.
  const isLate = ({ type, is_partitioned, is_valid }: Constraint) =>
    type === 'f' && is_partitioned === '1' && is_valid === '1';
  const [early, late] = [all.filter((each) => !isLate(each)), all.filter(isLate)];
  const add = ({ table, name: own, definition, comment }: Constraint, ending = '') => [
    `ALTER TABLE ${table} ADD CONSTRAINT ${name(own)} ${definition}${ending}`,
    ...(comment ? [`COMMENT ON CONSTRAINT ${name(own)} ON ${table} IS ${literal(comment)}`] : []),
  ];
  const rowOf = ({ table, name: own }: Constraint) =>
    `SELECT FROM pg_constraint WHERE conrelid = ${literal(table)}::regclass AND conname = ${literal(own)}`;
  const tablesOf = ({ tables }: Constraint) => JSON.parse(tables) as string[];

  return {
    tables: all.flatMap(tablesOf),
    drop: all
      .filter(({ type, is_top }) => type === 'f' && is_top === '1')
      .map(({ table, name: own }) => `ALTER TABLE ${table} DROP CONSTRAINT ${name(own)}`),
    addChecks: early.filter(({ type }) => type === 'c').flatMap((each) => add(each, ' NOT VALID')),
    addForeignKeys: early.filter(({ type }) => type === 'f').flatMap((each) => add(each, ' NOT VALID')),
    validate: [
      ...early
        .filter(({ is_valid }) => is_valid === '1')
        .map(({ table, name: own }) => `ALTER TABLE ${table} VALIDATE CONSTRAINT ${name(own)};`),
      ...late.map((each) => onlyIf(`NOT EXISTS (${rowOf(each)})`, [locked(tablesOf(each), add(each))])),
    ],
  };
}
