// A change of type makes a column's indexes again, and forgets some of what they had.
import { doBlock, postgresLiteral as literal } from '../../../adapters/stores/dialects/postgres.js';
import { sqlName } from '../../catalog/catalog.js';
import { type Plan, tablesOf } from '../plan.js';

/** An array of the statements that give an index its settings. It reads `pg_index`, its `pg_class` as `i`, and its constraint as `k`. */
export const INDEX_SETTINGS = `array_remove(ARRAY[
      CASE WHEN indisreplident THEN format('ALTER TABLE %s REPLICA IDENTITY USING INDEX %I', indrelid::regclass, i.relname) END,
      CASE WHEN indisclustered THEN format('ALTER TABLE %s CLUSTER ON %I', indrelid::regclass, i.relname) END,
      'COMMENT ON INDEX ' || indexrelid::regclass || ' IS ' || quote_literal(obj_description(indexrelid, 'pg_class')),
      'COMMENT ON CONSTRAINT ' || quote_ident(conname) || ' ON ' || indrelid::regclass || ' IS ' || quote_literal(obj_description(k.oid, 'pg_constraint'))
    ] || ARRAY(SELECT format('ALTER INDEX %s ALTER COLUMN %s SET STATISTICS %s', indexrelid::regclass, attnum, attstattarget)
      FROM pg_attribute WHERE attrelid = indexrelid AND attstattarget >= 0), NULL)`;

/** The statements to run after the change. */
export async function restoreIndexes({ catalog, widened }: Plan): Promise<string[]> {
  const tables = tablesOf(widened).map((table) => sqlName(catalog, table));
  const settings = await catalog.reader.all<'sql'>(
    `SELECT unnest(${INDEX_SETTINGS}) AS sql FROM pg_index JOIN pg_class i ON i.oid = indexrelid
       LEFT JOIN pg_constraint k ON conindid = indexrelid AND contype IN ('p', 'u', 'x')
     WHERE indrelid IN (SELECT COALESCE(relid, root) FROM unnest($1::text[]::regclass[]) AS root LEFT JOIN pg_partition_tree(root) ON true)`,
    [tables],
  );
  return [...(await restorePartitionNames(catalog, tables)), ...settings.map(({ sql }) => sql)];
}

/** PostgreSQL makes a partition's indexes again under names of its own choosing. */
async function restorePartitionNames({ reader }: Plan['catalog'], tables: string[]): Promise<string[]> {
  const indexes = await reader.all<'root' | 'table' | 'name'>(
    `SELECT root.indexrelid::regclass::text AS root, part.indrelid::regclass::text AS table, relname AS name
     FROM pg_index root CROSS JOIN pg_partition_tree(root.indexrelid) AS tree JOIN pg_index part ON part.indexrelid = tree.relid JOIN pg_class c ON c.oid = tree.relid
     WHERE root.indrelid = ANY ($1::text[]::regclass[]) AND tree.level > 0 ORDER BY 1, 2`,
    [tables],
  );
  if (indexes.length === 0) return [];
  const values = indexes
    .map((index) => `(${[index.root, index.table, index.name].map(literal).join(', ')})`)
    .join(',\n    ');
  // Renames in two passes, through temporary names: an index's old name may now belong to another.
  const body = `DECLARE item record; BEGIN FOR pass IN 1..2 LOOP FOR item IN
  SELECT indexrelid::regclass AS current, CASE pass WHEN 1 THEN 'keyflake_' || indexrelid ELSE name END AS name FROM (VALUES
    ${values}
  ) AS old (root, part, name), pg_partition_tree(root::regclass) JOIN pg_index ON indexrelid = relid WHERE indrelid = part::regclass
  LOOP EXECUTE format('ALTER INDEX %s RENAME TO %I', item.current, item.name); END LOOP; END LOOP; END`;
  return [doBlock(body)];
}
