// What a PostgreSQL script checks before it starts, and at its end.
import { postgresLiteral as literal } from '../../../adapters/stores/dialects/postgres.js';
import type { Plan } from '../plan.js';
import { failOn, withColumns } from './sql.js';

const LABEL = "attrelid::regclass || '.' || attname";

/** Returns the two checks. A foreign key that was valid when the script was written must be so in both. */
export async function checksOf({ catalog, related, widened, switched }: Plan) {
  if (related.length === 0) return { before: [], after: [] };
  const ofRelated = withColumns(catalog, related);
  const touches = `contype = 'f' AND EXISTS (SELECT FROM col
    WHERE attrelid = conrelid AND attnum = ANY (conkey) OR attrelid = confrelid AND attnum = ANY (confkey))`;
  const keys = await catalog.reader.all<'table' | 'name' | 'valid'>(
    `${ofRelated} SELECT conrelid::regclass AS table, conname AS name, convalidated AS valid
     FROM pg_constraint WHERE conparentid = 0 AND ${touches} ORDER BY 2`,
  );
  const list = keys
    .map((key) => `(${literal(key.table)}, ${literal(key.name)}, ${key.valid === '1'})`)
    .join(',\n    ');
  const keysHold = failOn(`SELECT format('The foreign key %s of %s is missing, or is not valid.', name, owner)
  FROM (VALUES ${list}) AS known (owner, name, was_valid)
  WHERE NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = owner::regclass AND conname = name AND convalidated >= was_valid)`);
  const noNewReferrer = failOn(`${ofRelated}
  SELECT format('%s has a foreign key that this file does not know, %s. Write it again.', conrelid::regclass, conname)
  FROM pg_constraint, unnest(conkey, confkey) AS pair (own, target)
  WHERE contype = 'f' AND (confrelid, target) IN (SELECT attrelid, attnum FROM col) AND (conrelid, own) NOT IN (SELECT attrelid, attnum FROM col)`);
  const areWide = failOn(`${withColumns(catalog, widened)}
  SELECT ${LABEL} || ' is not a bigint.' FROM col WHERE atttypid NOT IN ('bigint'::regtype, 'bigint[]'::regtype)`);
  const haveNoOldDefault = failOn(`${withColumns(catalog, switched)}
  SELECT ${LABEL} || ' still numbers itself.' FROM col LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
  WHERE attidentity <> '' OR pg_get_expr(adbin, adrelid) NOT LIKE '%keyflake_snowflake()'`);
  const ifAny = (items: unknown[], check: string) => (items.length > 0 ? [check] : []);
  return {
    before: [...ifAny(keys, keysHold), noNewReferrer],
    after: [...ifAny(keys, keysHold), ...ifAny(widened, areWide), ...ifAny(switched, haveNoOldDefault)],
  };
}
