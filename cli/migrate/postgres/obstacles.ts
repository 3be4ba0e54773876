// What would stop the script, or let it finish and then refuse the new keys.
import { reasonOf } from '../../../src/errors.js';
import type { Reader, Row } from '../../catalog/reader.js';
import { LARGEST_SNOWFLAKE, type Plan, refuse } from '../plan.js';
import { withColumns } from './sql.js';

export async function requireVersion(reader: Reader, major: number, what: string): Promise<void> {
  const [server] = await reader.all<'major'>(
    "SELECT current_setting('server_version_num')::int / 10000 AS major",
  );
  if (Number(server?.major) < major)
    refuse([`${what} needs PostgreSQL ${major} or later, and this is ${server?.major}.`]);
}

export async function obstaclesIn(plan: Plan): Promise<string[]> {
  const { catalog, widened, related, to } = plan;
  const ofRowType = await catalog.reader.all<'problem'>(
    `${withColumns(catalog, widened)}
     SELECT format('%s.%s is of the row type of %s, which keeps that table from changing; change it first.',
       holder.oid::regclass, a.attname, t.oid::regclass) AS problem
     FROM pg_class t JOIN pg_type y ON y.oid = t.reltype JOIN pg_attribute a ON a.atttypid IN (y.oid, y.typarray) AND NOT a.attisdropped
       JOIN pg_class holder ON holder.oid = a.attrelid AND holder.relkind IN ('r', 'p', 'm')
     WHERE t.oid IN (SELECT attrelid FROM col)
     UNION SELECT format('%s is a table of a composite type; run ALTER TABLE NOT OF first.', oid::regclass)
     FROM pg_class WHERE reloftype <> 0 AND oid IN (SELECT attrelid FROM col)`,
  );
  const bounded = await catalog.reader.all<'problem'>(
    `${withColumns(catalog, to === 'snowflake' ? related : [])}
     SELECT format('No partition of %s would take a snowflake in %s; add a default one first.', attrelid::regclass, attname) AS problem
     FROM col JOIN pg_partitioned_table ON partrelid = attrelid AND partattrs[0] = attnum AND partstrat <> 'h' AND partdefid = 0
     WHERE NOT EXISTS (SELECT FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid
       WHERE inhparent = attrelid AND pg_get_expr(relpartbound, c.oid) ~ 'TO [(](MAXVALUE|''[0-9]{18})')`,
  );
  return [...[...ofRowType, ...bounded].map(({ problem }) => problem), ...(await brokenExpressions(plan))];
}

type Expression = Row<'what' | 'expression' | 'is_check' | 'row' | 'column'>;

/** Tries each check and index expression on a row that has a new key in one column, and null in the rest. */
async function brokenExpressions({ catalog, related, to }: Plan): Promise<string[]> {
  const { reader } = catalog;
  const expressions: Expression[] = await reader.all(
    `${withColumns(
      catalog,
      related.filter(({ max }) => max),
    )}
     SELECT DISTINCT pg_describe_object(classid, objid, 0) AS what, expression, classid = 'pg_constraint'::regclass AS is_check,
       attname AS column,
       (SELECT string_agg(format('%s AS %I', CASE WHEN (a.attrelid, a.attnum) = (col.attrelid, col.attnum) THEN '$1::bigint'
          WHEN (a.attrelid, a.attnum) IN (SELECT attrelid, attnum FROM col WHERE attndims = 0) THEN 'NULL::bigint'
          ELSE 'NULL::' || COALESCE(NULLIF(typbasetype, 0), a.atttypid)::regtype END, a.attname), ', ')
        FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid WHERE a.attrelid = col.attrelid AND a.attnum > 0) AS row
     FROM col JOIN pg_depend ON refobjid = attrelid AND refobjsubid = attnum, LATERAL (
       SELECT pg_get_expr(conbin, conrelid) FROM pg_constraint WHERE classid = 'pg_constraint'::regclass AND oid = objid AND contype = 'c'
       UNION ALL SELECT 'ROW(' || concat_ws(', ', pg_get_expr(indexprs, indrelid), pg_get_expr(indpred, indrelid)) || ')'
       FROM pg_index WHERE classid = 'pg_class'::regclass AND indexrelid = objid AND (indexprs IS NOT NULL OR indpred IS NOT NULL)
     ) AS found (expression)`,
  );
  const problems: string[] = [];
  for (const { what, expression, is_check, row, column } of expressions) {
    const failureWith = (value: string) =>
      reader
        .all<'v'>(`SELECT ${expression} AS v FROM (SELECT ${row}) AS t`, [value])
        .then(([result]) => (is_check === '1' && result?.v === '0' ? 'it is false' : undefined), reasonOf);
    const [small, large] = [
      await failureWith('1'),
      await failureWith(to === 'snowflake' ? LARGEST_SNOWFLAKE : '1'),
    ];
    // What fails for a small key too is no matter of size, unless no function takes a bigint there.
    const isBroken = small ? /does not exist/.test(small) && small.includes('bigint') : large !== undefined;
    if (isBroken)
      problems.push(`The ${what} would refuse a new key in ${column} (${small ?? large}); change it first.`);
  }
  return problems;
}
