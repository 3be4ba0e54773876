// Dropping a column takes its indexes, constraints and settings with it. These queries find them.
import { postgresLiteral as literal } from '../../../adapters/stores/dialects/postgres.js';
import type { Plan } from '../plan.js';
import { withColumns } from '../postgres/sql.js';

/** Begins a query, which then has `col`, `needing`, `idx` and `foreign_key`. */
export const withAffected = ({ catalog, widened }: Plan) => `${withColumns(catalog, widened)},
  needing AS (SELECT DISTINCT classid, objid FROM pg_depend JOIN col ON refobjid = attrelid AND refobjsubid = attnum
    WHERE refclassid = 'pg_class'::regclass),
  idx AS (SELECT * FROM pg_index WHERE ('pg_class'::regclass, indexrelid) IN (TABLE needing)
    OR EXISTS (SELECT FROM col WHERE attrelid = indrelid AND attnum = ANY (indkey))),
  foreign_key AS (SELECT * FROM pg_constraint WHERE contype = 'f'
    AND (('pg_constraint'::regclass, oid) IN (TABLE needing) OR conindid IN (SELECT indexrelid FROM idx)))`;

/** Selects a hash of all that the swap makes again. If that has changed, the swap would bring back what was there before. */
export const fingerprintQuery = (plan: Plan, views: string[]) => `${withAffected(plan)}
  SELECT md5(string_agg(fact, ' ' ORDER BY fact COLLATE "C")) AS fingerprint FROM (
    SELECT concat_ws(' ', attrelid::regclass, attname, atttypid::regtype, attnotnull, attidentity, attacl, pg_get_expr(adbin, adrelid))
      FROM col LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
    UNION ALL SELECT concat(pg_describe_object(classid, objid, 0), CASE classid
      WHEN 'pg_constraint'::regclass THEN pg_get_constraintdef(objid) WHEN 'pg_trigger'::regclass THEN pg_get_triggerdef(objid)
      WHEN 'pg_policy'::regclass THEN (SELECT concat(pg_get_expr(polqual, polrelid), pg_get_expr(polwithcheck, polrelid), polroles::regrole[])
        FROM pg_policy WHERE oid = objid) END)
      FROM needing WHERE pg_describe_object(classid, objid, 0) !~ '^constraint keyflake_'
    UNION ALL SELECT pg_get_indexdef(indexrelid) || indisreplident FROM idx
    UNION ALL SELECT pg_get_viewdef(oid) || COALESCE(relacl::text, '') FROM pg_class
      WHERE oid = ANY (ARRAY[${views.map(literal).join(', ')}]::text[]::regclass[])
  ) AS facts (fact)`;
