// The script that takes back an online run before its swap.
import { columnLabel, familyOf } from '../../../adapters/catalog/catalog.js';
import { postgresLiteral as literal } from '../../../adapters/stores/dialects/postgres.js';
import { sqlName } from '../../catalog/catalog.js';
import { type Plan, type Program, refuse } from '../plan.js';
import { failOn, name, withColumns } from '../postgres/sql.js';
import { heading, locked, onlyIf, SESSION } from './procedures.js';
import { anotherRunOn, dropCopier, FILLED, shadowedTables, shadowOf } from './shadows.js';

const TOO_LATE =
  'is wide already, so there is nothing to take back. If a run stopped after its swap, run the same file again.';

/** A shadow takes its indexes with it. */
export function postgresUndo(plan: Plan): Program {
  const { catalog, widened, keys } = plan;
  if (widened.length === 0) refuse(keys.map((key) => `${columnLabel(key)} ${TOO_LATE}`));
  const isNotSwapped = failOn(`${withColumns(catalog, widened)}
  SELECT attrelid::regclass || '.' || attname || ' ' || ${literal(TOO_LATE)} FROM col WHERE atttypid IN ('bigint'::regtype, 'bigint[]'::regtype)`);
  const steps = shadowedTables(plan).map((table) => {
    const drops = table.columns.map((column) => `DROP COLUMN IF EXISTS ${name(shadowOf(column.name))}`);
    const undo = locked(
      familyOf(table.table).map((each) => sqlName(catalog, each)),
      [
        ...dropCopier(table),
        `ALTER TABLE ${table.sqlName} DROP CONSTRAINT IF EXISTS ${FILLED}`,
        `ALTER TABLE ${table.sqlName} ${drops.join(', ')}`,
      ],
    );
    const anotherRun = `EXISTS (SELECT ${anotherRunOn(table)})`;
    return [
      onlyIf(anotherRun, [heading('A table has a run on other columns, which stays. See keyflake doctor.')]),
      onlyIf(`NOT ${anotherRun}`, [undo]),
    ].join('\n');
  });
  return {
    notes: [
      `Takes back the online widening of ${widened.map(columnLabel).join(', ')}, before its swap. Run it with psql -X -f.`,
      'The application may go on. If this stops, run it again.',
    ],
    text: [SESSION, `${isNotSwapped};`, ...steps, "\\echo 'Taken back.'"].join('\n\n'),
    language: 'psql',
  };
}
