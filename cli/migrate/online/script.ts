// The script that widens PostgreSQL tables while they are in use. Each step first asks the catalog whether it is still
// due, so the script keeps no record of its own, and can be run again after any stop.

import { familyOf, type Table } from '../../../adapters/catalog/catalog.js';
import {
  doBlock,
  dollarQuoted,
  postgresLiteral as literal,
} from '../../../adapters/stores/dialects/postgres.js';
import type { WorkerRequest } from '../../../adapters/stores/sql-keys/worker.js';
import { sqlName } from '../../catalog/catalog.js';
import { withDefaults } from '../defaults.js';
import { inMegabytes, sizeOf } from '../notes.js';
import { type Pace, type Plan, type Program, refuse, tablesOf } from '../plan.js';
import { checksOf } from '../postgres/checks.js';
import { dependentsOf } from '../postgres/dependents.js';
import {
  PREPARED_NOTE,
  readFunctions,
  recompile,
  rowFunctionsAmong,
  type UserFunction,
} from '../postgres/functions.js';
import {
  droppedSequences,
  type Numbering,
  numberingStatements,
  numberingsOf,
  widenSequence,
} from '../postgres/numbering.js';
import { obstaclesIn, requireVersion } from '../postgres/obstacles.js';
import { failOn, withColumns } from '../postgres/sql.js';
import { terminated } from '../render.js';
import { codeNotes } from '../user-code.js';
import { fingerprintQuery } from './affected.js';
import { columnsOf } from './columns.js';
import { constraintsOf } from './constraints.js';
import { indexesOf } from './indexes.js';
import { onlineObstacles } from './obstacles.js';
import { FILL_PROCEDURE, heading, locked, OUTLIVE_PROCEDURE, onlyIf, SESSION } from './procedures.js';
import { addShadows, anotherRunOn, EQUAL, FILLED, type ShadowedTable, shadowedTables } from './shadows.js';

/** The swap takes about 5 ms for each. */
const MAX_LOCKED_TABLES = 100;

export async function postgresOnline(asked: Plan, pace: Pace, worker: WorkerRequest): Promise<Program> {
  // Old writers must go on, so the old numbering stops only if a default takes its place.
  const plan = asked.default ? asked : { ...asked, switched: [] };
  const { catalog, widened } = plan;
  await requireVersion(catalog.reader, 14, '--online');
  await checkIsDue(plan);
  const dependents = await dependentsOf(plan);
  const functions = await readFunctions(plan);
  refuse([...(await obstaclesIn(plan)), ...(await onlineObstacles(plan, functions, dependents))]);

  const tables = shadowedTables(plan);
  const columns = await columnsOf(plan, tables);
  const indexes = await indexesOf(plan);
  const constraints = await constraintsOf(plan);
  const numberings = await numberingsOf(plan);
  const checks = await checksOf(plan);
  const fingerprint = fingerprintQuery(plan, dependents.views);
  const [written] = await catalog.reader.all<'fingerprint'>(fingerprint);

  const first = tables[0] as ShadowedTable;
  const allTables = [
    ...new Set([...namesOf(plan, tablesOf([...plan.keys, ...widened])), ...constraints.tables]),
  ];
  if (allTables.length > MAX_LOCKED_TABLES)
    refuse([
      `The swap would lock ${allTables.length} tables and partitions at once, and with over ${MAX_LOCKED_TABLES} writers could wait more than a second. Detach the old partitions first, or leave out --online.`,
    ]);
  const isUnchangedSince = (expected: string, cure: string) =>
    failOn(
      `SELECT 'The schema has changed since this file was written. ${cure}' WHERE pg_temp.fingerprint() IS DISTINCT FROM ${expected}`,
    );
  const takeApart = [...dependents.drop, ...constraints.drop, ...columns.replace];

  const prepare = [
    isUnchangedSince(literal(written?.fingerprint ?? ''), 'Write it again.'),
    ...tables.flatMap((table) => addShadows(table, columns.required)),
    // A view's text may change with the shadows, so the swap compares with what it is now.
    doBlock(
      `BEGIN EXECUTE ${literal(`COMMENT ON FUNCTION ${first.copier}() IS `)} || quote_literal(pg_temp.fingerprint()); END`,
    ),
    rehearsal([...takeApart, ...constraints.addChecks, ...dependents.create]),
  ];
  const swap = [
    isUnchangedSince(
      `obj_description(${literal(`${first.copier}()`)}::regprocedure, 'pg_proc')`,
      'Run the script of --undo, and write it again.',
    ),
    ...takeApart,
    ...columns.restore,
    ...indexes.swap,
    ...constraints.addChecks,
    ...constraints.addForeignKeys,
    ...dependents.create,
    ...recompile(plan, functions),
    ...numberings.flatMap(widenSequence),
    ...(await handOver(plan, numberings, worker)),
  ];
  const analyze = tables.map((table) => `ANALYZE ${table.sqlName};`);
  const areIndexesBack =
    failOn(`SELECT name || ' is missing, or is not valid.' FROM unnest(ARRAY[${indexes.names.map(literal).join(', ')}]::text[]) AS name
  WHERE NOT EXISTS (SELECT FROM pg_index WHERE indexrelid = to_regclass(name) AND indisvalid)`);

  const text = [
    SESSION,
    FILL_PROCEDURE,
    OUTLIVE_PROCEDURE,
    `CREATE FUNCTION pg_temp.fingerprint() RETURNS text LANGUAGE sql SET search_path = pg_catalog SET jit = off AS ${dollarQuoted(fingerprint)};`,
    onlyIf(
      `NOT EXISTS (${withColumns(catalog, widened.slice(0, 1))} SELECT FROM col WHERE atttypid IN ('bigint'::regtype, 'bigint[]'::regtype))`,
      [
        heading('1 of 5: new columns'),
        ...[...checks.before, mayChange(allTables), ...tables.map(isOnlyRun)].map(terminated),
        onlyIf(`to_regprocedure(${literal(`${first.copier}()`)}) IS NULL`, [locked(allTables, prepare)]),
        heading('2 of 5: filling them'),
        ...tables.map((table) => fill(plan, table, pace)),
        heading('3 of 5: their indexes'),
        ...indexes.build,
        ...analyze,
        heading('4 of 5: the swap'),
        'CALL pg_temp.outlive_snapshots();',
        locked(allTables, swap),
      ],
    ),
    heading('5 of 5: checking the rows'),
    ...constraints.validate,
    ...analyze,
    ...[...checks.after, areIndexesBack].map(terminated),
    heading('Done.'),
  ].join('\n\n');
  const notes = [
    ...onlineNotes(plan, functions),
    ...dependents.notes,
    ...codeNotes(plan, functions, droppedSequences(plan, numberings)),
  ];
  return { notes, text, language: 'psql' };
}

async function checkIsDue({ catalog, widened, step }: Plan): Promise<void> {
  if (step === 'switch' || widened.length === 0)
    refuse(['No column needs to be widened, and the rest takes an instant. Leave out --online.']);
  const begun = await catalog.reader.all<'name'>(
    `${withColumns(catalog, widened)} SELECT conrelid::regclass AS name FROM pg_constraint
     WHERE conname = '${EQUAL}' AND conrelid IN (SELECT attrelid FROM col WHERE is_root)`,
  );
  refuse(
    begun.map(
      ({ name }) => `An online run on ${name} has begun. Run its file again, or take it back with --undo.`,
    ),
  );
}

const isOnlyRun = (table: ShadowedTable) =>
  failOn(
    `SELECT 'Another online run has begun on ' || conrelid::regclass || '. Finish it or take it back first.' ${anotherRunOn(table)}`,
  );

const namesOf = ({ catalog }: Plan, tables: Table[]) =>
  tables.flatMap(familyOf).map((table) => sqlName(catalog, table));

const mayChange = (tables: string[]) =>
  failOn(`SELECT oid::regclass || ' belongs to another role, or hides rows from this one. Run this as a role that owns it and sees all of it.'
  FROM pg_class WHERE oid = ANY (ARRAY[${tables.map(literal).join(', ')}]::regclass[]) AND (NOT pg_has_role(relowner, 'USAGE') OR row_security_active(oid))`);

/**
 * Runs part of the swap and undoes it, so that a view which cannot take a bigint fails now, and not after the fill.
 * One that groups by the primary key fails here only for want of the index.
 */
function rehearsal(statements: string[]): string {
  const steps = statements.map((statement) => `  EXECUTE ${dollarQuoted(statement, 'try')};\n`).join('');
  return doBlock(
    `BEGIN\n${steps}  RAISE SQLSTATE 'KF000';\nEXCEPTION WHEN SQLSTATE 'KF000' OR grouping_error THEN\nEND`,
  );
}

function fill(
  plan: Plan,
  { table, sqlName: root, assignments, areEqual }: ShadowedTable,
  { batch, pause }: Pace,
): string {
  const leaves = familyOf(table).filter(({ children }) => children.length === 0);
  return onlyIf(
    `NOT (SELECT convalidated FROM pg_constraint WHERE conrelid = ${literal(root)}::regclass AND conname = '${EQUAL}')`,
    [
      ...namesOf(plan, leaves).map(
        (leaf) =>
          `CALL pg_temp.fill(${[leaf, assignments, areEqual].map(literal).join(', ')}, ${batch}, ${pause});`,
      ),
      `ALTER TABLE ${root} VALIDATE CONSTRAINT ${EQUAL}, VALIDATE CONSTRAINT ${FILLED};`,
    ],
  );
}

/** With --default or --step widen, the swap also does what the plain script would do to the numbering. */
async function handOver(plan: Plan, numberings: Numbering[], worker: WorkerRequest): Promise<string[]> {
  if (plan.default === undefined && plan.step !== 'widen') return [];
  const script = { notes: [], statements: numberingStatements(plan, numberings), isTransactional: true };
  return (await withDefaults(plan, script, worker)).statements;
}

function onlineNotes(plan: Plan, functions: UserFunction[]): string[] {
  const bytes = tablesOf(plan.widened).reduce((sum, table) => sum + sizeOf(table).bytes, 0);
  const returningRows = rowFunctionsAmong(functions);
  return [
    'Run it with "psql -X -f", on a direct connection and not through a pooler. If it stops, run this same file again.',
    'Until its swap, the script of --undo takes everything back. Change none of these tables meanwhile.',
    `Every row is written once more: allow about ${inMegabytes(1.5 * bytes)} of extra disk, and as much of WAL.`,
    PREPARED_NOTE,
    'SELECT * shows extra columns during the run, and the widened columns come LAST after it. Each INSERT and COPY must name its columns.',
    ...(returningRows.length > 0
      ? [`These return whole rows, and must not rely on that order: ${returningRows.join(', ')}.`]
      : []),
  ];
}
