// What cannot be widened while the table is in use.

import { familyOf, labelOf } from '../../../adapters/catalog/catalog.js';
import { type Plan, tablesOf } from '../plan.js';
import { rowFunctionsAmong, type UserFunction } from '../postgres/functions.js';
import { insertsInto } from '../user-code.js';
import { withAffected } from './affected.js';
import { namesByPosition } from './positions.js';
import { TRIGGER } from './shadows.js';

const TABLES = 'SELECT attrelid FROM col';

/** Each selects the names of what stands in the way, and comes with its reason. */
const QUERIES: [reason: string, query: string][] = [
  [
    'is published, and its subscribers would lack the new columns',
    `SELECT format('%I.%I', schemaname, tablename) FROM pg_publication_tables
     WHERE format('%I.%I', schemaname, tablename)::regclass IN (${TABLES})`,
  ],
  [
    'inherits, or is not an ordinary table',
    `SELECT oid::regclass::text FROM pg_class
     WHERE oid IN (${TABLES}) AND (relkind NOT IN ('r', 'p') OR NOT relispartition AND oid IN (SELECT inhrelid FROM pg_inherits))`,
  ],
  [
    'is NOT NULL in a partition, and not in its parent',
    `SELECT part.attrelid::regclass || '.' || part.attname FROM col part JOIN pg_inherits ON inhrelid = part.attrelid
     JOIN col parent ON parent.attrelid = inhparent AND parent.attname = part.attname WHERE part.attnotnull > parent.attnotnull`,
  ],
  [
    'is a deferrable or an exclusion constraint, or an invalid index',
    'SELECT indexrelid::regclass::text FROM idx WHERE NOT indimmediate OR indisexclusion OR NOT indisvalid',
  ],
  [
    'has an operator class for the narrow type',
    `SELECT indexrelid::regclass::text FROM idx, unnest(indkey, indclass) AS part (attnum, class)
     JOIN pg_opclass o ON o.oid = class WHERE NOT opcdefault AND (indrelid, attnum) IN (SELECT attrelid, attnum FROM col)`,
  ],
  [
    'is not validated, so old rows may fail it when they are filled',
    `SELECT conname || ' of ' || conrelid::regclass FROM pg_constraint
     WHERE contype IN ('c', 'n') AND NOT convalidated AND conrelid IN (${TABLES})`,
  ],
  [
    'is a rule that the fill would set off',
    `SELECT rulename || ' of ' || ev_class::regclass FROM pg_rewrite WHERE ev_type = '2' AND ev_class IN (${TABLES})`,
  ],
  [
    'is a trigger whose name makes it fire too late',
    `SELECT tgname || ' of ' || tgrelid::regclass FROM pg_trigger
     WHERE tgtype & 3 = 3 AND tgname > '${TRIGGER}' AND tgrelid IN (${TABLES})`,
  ],
  [
    'joins two partitioned tables, and could only be checked under a lock',
    `SELECT conname || ' of ' || conrelid::regclass FROM foreign_key
     WHERE conparentid = 0 AND confrelid IN (SELECT partrelid FROM pg_partitioned_table) AND conrelid IN (SELECT partrelid FROM pg_partitioned_table)`,
  ],
];

interface Definition {
  what: string;
  statements: string[];
}

const problem = (what: string, reason: string) =>
  `${what} ${reason}. Change that first, or leave out --online.`;

export async function onlineObstacles(
  plan: Plan,
  functions: UserFunction[],
  { materialized, definitions }: { materialized: string[]; definitions: Definition[] },
): Promise<string[]> {
  const problems = materialized.map((view) => problem(view, 'would be filled again under a lock'));
  for (const [reason, query] of QUERIES) {
    const rows = await plan.catalog.reader.all<'what'>(
      `${withAffected(plan)} SELECT what FROM (${query}) AS found (what)`,
    );
    problems.push(...rows.map(({ what }) => problem(what, reason)));
  }
  const tables = tablesOf(plan.widened)
    .flatMap(familyOf)
    .map(({ name }) => name);
  const rowFunctions = rowFunctionsAmong(functions);
  for (const { what, statements } of definitions)
    if (namesByPosition(statements[0] as string, tables, rowFunctions))
      problems.push(
        problem(what, 'names the columns of a widened table by position, and their order changes'),
      );
  return [...problems, ...functions.flatMap((each) => relianceOnOrder(plan, each))];
}

/** A table has more columns during the run, and another order of them after it. */
function relianceOnOrder({ widened }: Plan, { name, body, fires }: UserFunction): string[] {
  const written = tablesOf(widened).filter((table) =>
    insertsInto(body, table).some((rest) => /^(values|select|table|with)\b/i.test(rest)),
  );
  const copiesRow =
    fires === '1' && /\binsert\s[^;]*(\bselect|\bvalues\s*\(|,)\s*\(?(new|old)\)?\.\*/i.test(body);
  return [
    ...written.map((table) =>
      problem(name, `inserts into ${labelOf(table)} with no list of columns, whose order changes`),
    ),
    ...(copiesRow ? [problem(name, 'inserts NEW.* or OLD.*, whose columns change')] : []),
  ];
}
