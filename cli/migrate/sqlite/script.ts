// The script that copies SQLite tables into wider ones.
import { type Column, columnLabel, type Table } from '../../../adapters/catalog/catalog.js';
import { storeSchema } from '../../../adapters/stores/store-schema.js';
import { groupBy } from '../../../src/groups.js';
import { byTable, counterOf, hasOldDefault, type Plan, refuse, type Script, tablesOf } from '../plan.js';
import { codeNotes, searchIn } from '../user-code.js';
import { assertion, hasSameColumns, listOf, noneIsRowid } from './checks.js';
import { changedDefinition } from './definition.js';
import { brokenChecks, rowidUsers } from './obstacles.js';
import { type Entry, literal, name } from './sql.js';

export async function sqliteScript(plan: Plan): Promise<Script> {
  if (plan.step === 'widen')
    refuse([
      "SQLite's integers are already 64 bits wide, and old writers cannot go on beside new ones; stop them and migrate in one step.",
    ]);
  const entries: Entry[] = await plan.catalog.reader.all(
    'SELECT type, name, tbl_name AS owner, sql AS body FROM sqlite_schema WHERE sql IS NOT NULL',
  );
  const hasSequences = entries.some((entry) => entry.name === 'sqlite_sequence');
  const counters = plan.to === 'ticket' ? counterStatements(plan, hasSequences) : [];
  if (plan.runner === 'drizzle') {
    const notes = [
      "Drizzle's keys stay integer columns, which hold 64 bits, so no table is copied: a copy would delete the rows that refer to it.",
    ];
    return { notes, statements: counters, isTransactional: true };
  }

  const byOwner = groupBy(entries, ({ owner }) => owner.toLowerCase());
  const entriesOf = (table: Table) => byOwner.get(table.name.toLowerCase()) ?? [];
  const definitionOf = (table: Table) => entriesOf(table).find(({ type }) => type === 'table')?.body ?? '';
  const mentioning = searchIn(entries);
  const changed = [...new Set([...plan.widened, ...plan.switched])];
  refuse([
    ...plan.switched.flatMap((key) => rowidUsers(mentioning(key.table.name), key)),
    ...plan.switched
      .filter(hasOldDefault)
      .map((key) => `${columnLabel(key)} has a default of its own; remove it first.`),
    ...(await brokenChecks(plan, definitionOf)),
  ]);
  const rebuilds = byTable(changed).flatMap(([table, columns]) =>
    rebuild(table, columns, entriesOf(table), hasSequences),
  );
  const foreignKeysHold = assertion(
    `NOT EXISTS (SELECT 1 FROM ${listOf(tablesOf(changed).map((table) => [table.name]))} AS t, pragma_foreign_key_check(t.column1))`,
    'a row refers to one that is missing: see PRAGMA foreign_key_check',
  );
  const copying = [
    // With foreign keys on, dropping a table would delete the rows that refer to it.
    ...assertion(
      'NOT foreign_keys FROM pragma_foreign_keys',
      'foreign keys must be off: run this outside a transaction',
    ),
    ...assertion(
      hasSameColumns(tablesOf(changed)),
      'a table has other columns than when this file was written: write it again',
    ),
    ...foreignKeysHold,
    // The legacy rule leaves views and triggers alone when a table is renamed.
    'PRAGMA legacy_alter_table = ON',
    ...rebuilds,
    'PRAGMA legacy_alter_table = OFF',
    ...foreignKeysHold,
    ...assertion(noneIsRowid(changed), 'a key still numbers itself'),
  ];
  return {
    notes: [
      'Other connections cannot write until the transaction ends. Run it with "sqlite3 -bail", which stops at an error.',
      ...codeNotes(
        { ...plan, widened: [] },
        entries.filter(({ type }) => type === 'trigger'),
      ),
    ],
    before: ['PRAGMA foreign_keys = OFF'],
    statements: [...counters, ...(changed.length > 0 ? copying : [])],
    after: [...(counters.length > 0 ? ['DETACH keyflake'] : []), 'PRAGMA foreign_keys = ON'],
    isTransactional: true,
  };
}

/** SQLite cannot change a column, so the table is copied. */
function rebuild(table: Table, columns: Column[], own: Entry[], hasSequences: boolean): string[] {
  const { body: sql } = own.find(({ type }) => type === 'table') as Entry;
  const dropsAutoincrement = columns.some(({ isAuto }) => isAuto);
  const toBigint = new Map(columns.map((column) => [column.name.toLowerCase(), column.isAuto]));
  const copy = `keyflake_new_${table.name}`;
  const stored = table.columns
    .filter(({ isGenerated }) => !isGenerated)
    .map((column) => name(column.name))
    .join(', ');
  const keepsSequence = hasSequences && !dropsAutoincrement && /\bAUTOINCREMENT\b/i.test(sql);
  return [
    `CREATE TABLE ${name(copy)} ${changedDefinition(sql, { toBigint, dropsAutoincrement })}`,
    ...(keepsSequence
      ? [
          `INSERT INTO sqlite_sequence SELECT ${literal(copy)}, seq FROM sqlite_sequence WHERE name = ${literal(table.name)}`,
        ]
      : []),
    `INSERT INTO ${name(copy)} (${stored}) SELECT ${stored} FROM ${name(table.name)}`,
    `DROP TABLE ${name(table.name)}`,
    `ALTER TABLE ${name(copy)} RENAME TO ${name(table.name)}`,
    ...own.filter(({ type }) => type !== 'table').map((entry) => entry.body),
  ];
}

const IS_ATTACHED = "'keyflake' IN (SELECT name FROM pragma_database_list)";

/** Worked out when it runs, so that the file suits any copy of the database. */
function counterStatements({ keys }: Plan, hasSequences: boolean): string[] {
  return [
    // A runner's connection keeps the file attached from an earlier migration. Then this attaches an empty database.
    `ATTACH (SELECT IIF(${IS_ATTACHED}, ':memory:', NULLIF(file, '') || '.keyflake') FROM pragma_database_list WHERE name = 'main')
  AS (SELECT IIF(${IS_ATTACHED}, 'keyflake_' || COUNT(*), 'keyflake') FROM pragma_database_list)`,
    ...storeSchema('sqlite', { schema: 'keyflake' }),
    ...keys.map((key) => {
      const issued = hasSequences
        ? `COALESCE((SELECT seq FROM main.sqlite_sequence WHERE name = ${literal(key.table.name)}), 0)`
        : '0';
      return `INSERT INTO keyflake.keyflake_counters (name, last_ticket)
  VALUES (${literal(counterOf(key))}, MAX(COALESCE((SELECT MAX(${name(key.name)}) FROM main.${name(key.table.name)}), 0), ${issued}))
  ON CONFLICT (name) DO UPDATE SET last_ticket = MAX(last_ticket, excluded.last_ticket)`;
    }),
  ];
}
