// The script that widens PostgreSQL tables in one transaction.
import type { Column } from '../../../adapters/catalog/catalog.js';
import { sqlName } from '../../catalog/catalog.js';
import { byTable, type Plan, refuse, type Script, tablesOf } from '../plan.js';
import { codeNotes } from '../user-code.js';
import { checksOf } from './checks.js';
import { dependentsOf } from './dependents.js';
import { PREPARED_NOTE, readFunctions, recompile } from './functions.js';
import { restoreIndexes } from './indexes.js';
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
    ...(await restoreIndexes(plan)),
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
