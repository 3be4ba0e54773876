import type { Column } from '../../../adapters/catalog/catalog.js';
import { doBlock, postgresLiteral as literal } from '../../../adapters/stores/dialects/postgres.js';
import { sqlName } from '../../catalog/catalog.js';
import { byTable, type Plan, refuse, type Script, tablesOf } from '../plan.js';
import { codeNotes } from '../user-code.js';
import { checksOf } from './checks.js';
import { dependentsOf } from './dependents.js';
import { PREPARED_NOTE, readFunctions, recompile } from './functions.js';
import { droppedSequences, numberingStatements, numberingsOf } from './numbering.js';
import { obstaclesIn, requireVersion } from './obstacles.js';
import { name, wideTypeOf } from './sql.js';

/** While the script waits for a lock, every statement on that table waits behind it. */
const LOCK_TIMEOUT = '5s';

export async function postgresScript(plan: Plan): Promise<Script> {
  const { catalog, keys, widened } = plan;
  await requireVersion(catalog.reader, 13, 'keyflake migrate');
  refuse(await obstaclesIn(plan));
  const dependents = await dependentsOf(plan);
  const numberings = await numberingsOf(plan);
  const functions = await readFunctions(plan);
  const checks = await checksOf(plan);

  const namesOf = (columns: Column[]) => tablesOf(columns).map((table) => sqlName(catalog, table));
  const alters = byTable(widened).map(([table, columns]) => {
    const changes = columns.map((column) => `ALTER COLUMN ${name(column.name)} TYPE ${wideTypeOf(column)}`);
    return `ALTER TABLE ${sqlName(catalog, table)}\n  ${changes.join(',\n  ')}`;
  });
  const statements = [
    `SET LOCAL lock_timeout = '${LOCK_TIMEOUT}'`,
    `LOCK TABLE ${namesOf([...keys, ...widened]).join(', ')} IN ACCESS EXCLUSIVE MODE`,
    ...checks.before,
    ...dependents.drop,
    ...alters,
    ...(await keepPartitionIndexNames(plan)),
    ...numberingStatements(plan, numberings),
    ...dependents.create,
    ...recompile(plan, functions),
    // A change of type drops the column's statistics.
    ...namesOf(widened).map((table) => `ANALYZE ${table}`),
    ...checks.after,
  ];
  const notes = [
    `Reads and writes of these tables, and of those that they refer to, wait until the transaction ends. If a lock is not free in ${LOCK_TIMEOUT}, it fails and changes nothing.`,
    ...(widened.length > 0 ? [PREPARED_NOTE] : []),
    ...dependents.notes,
    ...codeNotes(plan, functions, droppedSequences(plan, numberings)),
  ];
  return { notes, statements, isTransactional: true };
}

/** PostgreSQL makes a partition's indexes again under names of its own choosing. */
async function keepPartitionIndexNames({ catalog, widened }: Plan): Promise<string[]> {
  const tables = [...new Set(widened.map(({ table }) => sqlName(catalog, table)))];
  const indexes = await catalog.reader.all<'root' | 'table' | 'name'>(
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
