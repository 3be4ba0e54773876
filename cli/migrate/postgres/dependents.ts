// PostgreSQL rebuilds a column's indexes and constraints when its type changes, and refuses if anything
// else depends on it. Views, triggers, rules and policies are dropped here, and made again as they were.
import { columnLabel } from '../../../adapters/catalog/catalog.js';
import { sqlName } from '../../catalog/catalog.js';
import type { Reader, Row } from '../../catalog/reader.js';
import { type Plan, refuse } from '../plan.js';

type Dependent = Row<'class' | 'id' | 'view' | 'description'>;

const DEPENDENT = `SELECT DISTINCT classid::regclass::text AS class, objid AS id, pg_describe_object(classid, objid, 0) AS description,
  (SELECT ev_class FROM pg_rewrite r WHERE classid = 'pg_rewrite'::regclass AND r.oid = objid AND rulename = '_RETURN') AS view FROM pg_depend`;

const OF_COLUMN = `WITH RECURSIVE family (id) AS (
    SELECT $1::text::regclass::oid UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = id)
  ${DEPENDENT} JOIN pg_attribute a ON attrelid = refobjid AND attnum = refobjsubid
  WHERE refclassid = 'pg_class'::regclass AND refobjid IN (TABLE family) AND attname = $2::text
    AND classid NOT IN ('pg_constraint'::regclass, 'pg_statistic_ext'::regclass)
    AND NOT EXISTS (SELECT 1 FROM pg_class c WHERE classid = 'pg_class'::regclass AND c.oid = objid AND relkind IN ('i', 'I', 'S'))
    AND NOT EXISTS (SELECT 1 FROM pg_attrdef d WHERE classid = 'pg_attrdef'::regclass AND d.oid = objid AND adnum = a.attnum)
    AND NOT EXISTS (SELECT 1 FROM pg_trigger t WHERE classid = 'pg_trigger'::regclass AND t.oid = objid AND tgparentid <> 0)
  UNION SELECT 'pg_class', partrelid, 'the partition key of ' || partrelid::regclass, NULL FROM pg_partitioned_table
    JOIN pg_attribute ON attrelid = partrelid AND attnum = ANY (partattrs) WHERE partrelid IN (TABLE family) AND attname = $2::text`;

const OF_VIEW = `${DEPENDENT} JOIN pg_class v ON v.oid = $1::oid
  WHERE (refobjid = v.oid OR refobjid = v.reltype) AND classid NOT IN ('pg_type'::regclass, 'pg_attrdef'::regclass)
    AND NOT EXISTS (SELECT 1 FROM pg_index WHERE indexrelid = objid)`;

const comment = (catalog: string) =>
  `(SELECT format('COMMENT ON %s IS %L', what, description) FROM pg_description WHERE objoid = $1::oid AND classoid = '${catalog}'::regclass AND objsubid = 0)`;
const enabling = (kind: string, flag: string) =>
  `'ALTER TABLE ' || owner || CASE ${flag} WHEN 'D' THEN ' DISABLE' WHEN 'R' THEN ' ENABLE REPLICA' WHEN 'A' THEN ' ENABLE ALWAYS' END || ' ${kind} ' || name`;
const role = (id: string) => `CASE ${id} WHEN 0 THEN 'PUBLIC' ELSE ${id}::regrole::text END`;

/** A partition's copy of a trigger may be on or off by itself. */
const PARTITION_TRIGGER_STATES = `ARRAY(SELECT format('ALTER TABLE ONLY %s %s TRIGGER %I', relid, CASE copy.tgenabled
      WHEN 'D' THEN 'DISABLE' WHEN 'R' THEN 'ENABLE REPLICA' WHEN 'A' THEN 'ENABLE ALWAYS' ELSE 'ENABLE' END, copy.tgname)
    FROM pg_partition_tree(owner) JOIN pg_trigger copy ON copy.tgrelid = relid AND copy.tgparentid <> 0
    WHERE level > 0 AND copy.tgname = pg_trigger.tgname AND (copy.tgenabled <> 'O' OR pg_trigger.tgenabled <> 'O'))`;

/** For each class, selects `what` to drop and the statements that make it again, in order. */
const DEFINITIONS: Record<string, string> = {
  pg_trigger: `SELECT what, unnest(ARRAY[pg_get_triggerdef(oid), ${enabling('TRIGGER', 'tgenabled')}, ${comment('pg_trigger')}] || ${PARTITION_TRIGGER_STATES}) AS sql
    FROM pg_trigger, LATERAL (SELECT quote_ident(tgname) AS name, tgrelid::regclass AS owner) AS n, format('TRIGGER %s ON %s', name, owner) AS what WHERE oid = $1::oid`,
  pg_rewrite: `SELECT what, unnest(ARRAY[rtrim(pg_get_ruledef(oid), ';'), ${enabling('RULE', 'ev_enabled')}, ${comment('pg_rewrite')}]) AS sql
    FROM pg_rewrite, LATERAL (SELECT quote_ident(rulename) AS name, ev_class::regclass AS owner) AS n, format('RULE %s ON %s', name, owner) AS what WHERE oid = $1::oid`,
  pg_policy: `SELECT what, unnest(ARRAY[concat('CREATE ', what, CASE WHEN NOT polpermissive THEN ' AS RESTRICTIVE' END,
      ' FOR ', CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE' ELSE 'ALL' END,
      ' TO ', (SELECT string_agg(${role('r')}, ', ') FROM unnest(polroles) AS r),
      ' USING (' || pg_get_expr(polqual, polrelid) || ')', ' WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')'), ${comment('pg_policy')}]) AS sql
    FROM pg_policy, format('POLICY %I ON %s', polname, polrelid::regclass) AS what WHERE oid = $1::oid`,
};

const grants = (acl: string, columns: string) =>
  `SELECT concat('GRANT ', privilege_type, ${columns}, ' ON ', v.oid::regclass, ' TO ', ${role('grantee')}, CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END) FROM ${acl}`;

const VIEW_DEFINITION = `SELECT what, unnest(
    concat('CREATE ', what, ' WITH (' || array_to_string(reloptions, ', ') || ')', ' TABLESPACE ' || (SELECT quote_ident(spcname) FROM pg_tablespace WHERE oid = reltablespace),
      ' AS', chr(10), rtrim(pg_get_viewdef(v.oid), ';'), CASE WHEN NOT relispopulated THEN ' WITH NO DATA' END)
    || ARRAY[format('ALTER %s OWNER TO %s', what, relowner::regrole), ${comment('pg_class')}]
    || ARRAY(SELECT DISTINCT format('REVOKE ALL ON %s FROM %s', v.oid::regclass, ${role('grantee')}) FROM pg_default_acl, aclexplode(defaclacl) WHERE defaclobjtype = 'r' AND grantee <> relowner)
    || ARRAY(SELECT format('REVOKE %s ON %s FROM %s', privilege_type, v.oid::regclass, relowner::regrole) FROM aclexplode(acldefault('r', relowner))
      WHERE relacl IS NOT NULL AND privilege_type NOT IN (SELECT privilege_type FROM aclexplode(relacl) WHERE grantee = relowner))
    || ARRAY(${grants('aclexplode(relacl) WHERE grantee <> relowner', "''")})
    || ARRAY(${grants('pg_attribute, aclexplode(attacl) WHERE attrelid = v.oid', "format(' (%I)', attname)")})
    || ARRAY(SELECT format('COMMENT ON COLUMN %s.%I IS %L', v.oid::regclass, attname, description)
      FROM pg_attribute JOIN pg_description ON objoid = attrelid AND objsubid = attnum WHERE attrelid = v.oid)
    || ARRAY(SELECT format('ALTER %s ALTER COLUMN %I SET DEFAULT %s', what, attname, pg_get_expr(adbin, adrelid))
      FROM pg_attribute JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum WHERE attrelid = v.oid)
    || ARRAY(SELECT unnest(ARRAY[pg_get_indexdef(indexrelid), 'COMMENT ON INDEX ' || indexrelid::regclass || ' IS ' || quote_literal(obj_description(indexrelid, 'pg_class'))])
      FROM pg_index WHERE indrelid = v.oid)) AS sql
  FROM pg_class v, format('%sVIEW %s', CASE relkind WHEN 'm' THEN 'MATERIALIZED ' END, v.oid::regclass) AS what WHERE v.oid = $1::oid`;

export async function dependentsOf({ catalog, widened }: Plan) {
  const { reader } = catalog;
  const problems: string[] = [];
  const seen = new Set<string>();
  /** Each comes after all that depend on it. */
  const ordered: Dependent[] = [];
  async function visit(dependent: Dependent, on: string): Promise<void> {
    const key = `${dependent.class} ${dependent.id}`;
    if (seen.has(key)) return;
    seen.add(key);
    if (!DEFINITIONS[dependent.class])
      problems.push(
        `${on} is needed by ${dependent.description}, which cannot be carried over; drop or change that first.`,
      );
    const inner: Dependent[] = dependent.view ? await reader.all(OF_VIEW, [dependent.view]) : [];
    for (const each of inner) await visit(each, on);
    ordered.push(dependent);
  }
  for (const column of widened) {
    const direct: Dependent[] = await reader.all(OF_COLUMN, [sqlName(catalog, column.table), column.name]);
    for (const dependent of direct) await visit(dependent, columnLabel(column));
  }
  refuse(problems);

  const definitions = [];
  for (const dependent of ordered) definitions.push(await definitionOf(reader, dependent));
  const names = definitions.map(({ what }) => what);
  return {
    definitions,
    views: names.flatMap((what) => /^(?:MATERIALIZED )?VIEW (.*)/s.exec(what)?.[1] ?? []),
    materialized: names.filter((what) => what.startsWith('MATERIALIZED')),
    drop: names.map((what) => `DROP ${what}`),
    create: definitions.toReversed().flatMap(({ statements }) => statements),
    notes: names.length > 0 ? [`Dropped and made again as they are: ${names.join(', ')}.`] : [],
  };
}

async function definitionOf(reader: Reader, { class: kind, id, view }: Dependent) {
  const rows = await reader.all<'what' | 'sql'>(view ? VIEW_DEFINITION : (DEFINITIONS[kind] as string), [
    view ?? id,
  ]);
  return { what: rows[0]?.what as string, statements: rows.flatMap(({ sql }) => sql ?? []) };
}
