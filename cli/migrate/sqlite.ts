import { quote } from '../../adapters/stores/dialects/index.js';
import { storeSchema } from '../../adapters/stores/schema.js';
import { type Column, groupBy, type Table } from '../catalog/catalog.js';
import { counterOf, mentions, type Plan, refuse, type Script } from './plan.js';
import { changedDefinition } from './sqlite-definition.js';

const literal = (text: string) => `'${text.replaceAll("'", "''")}'`;
const name = (text: string) => quote('sqlite', text);

type Entry = Record<'type' | 'name' | 'owner' | 'sql', string>;

/** With foreign keys on, dropping a table would delete the rows that refer to it. */
const GUARD = [
  'CREATE TEMP TABLE keyflake_guard (foreign_keys CONSTRAINT "foreign keys must be off: run this outside a transaction" CHECK (foreign_keys = 0))',
  'INSERT INTO keyflake_guard SELECT foreign_keys FROM pragma_foreign_keys',
  'DROP TABLE keyflake_guard',
];

export async function sqliteScript(plan: Plan): Promise<Script> {
  refuse(
    plan.step === 'widen'
      ? [
          "SQLite's integers are already 64 bits wide, and old writers cannot go on beside new ones; stop them and migrate in one step.",
        ]
      : [],
  );
  const entries: Entry[] = await plan.catalog.reader.all(
    'SELECT type, name, tbl_name AS owner, sql FROM sqlite_schema WHERE sql IS NOT NULL',
  );
  const changed = groupBy(new Set([...plan.widened, ...plan.switched]), ({ table }) => table);
  refuse([...changed.values()].flat().flatMap((column) => rowidUsers(entries, column)));
  const hasSequences = entries.some((entry) => entry.name === 'sqlite_sequence');
  const rebuilds = [...changed].flatMap(([table, columns]) => rebuild(table, columns, entries));
  const tickets = plan.to === 'ticket';
  return {
    notes: [
      'Other connections cannot write until the transaction ends. Run it with "sqlite3 -bail", which stops at an error.',
    ],
    before: ['PRAGMA foreign_keys = OFF'],
    statements: [
      ...(tickets ? counterStatements(plan, hasSequences) : []),
      // The legacy rule leaves views and triggers alone when a table is renamed.
      ...(rebuilds.length > 0
        ? [...GUARD, 'PRAGMA legacy_alter_table = ON', ...rebuilds, 'PRAGMA legacy_alter_table = OFF']
        : []),
    ],
    after: [...(tickets ? ['DETACH keyflake'] : []), 'PRAGMA foreign_keys = ON'],
    isTransactional: true,
  };
}

/** Once the key is a bigint, the rowid is another number. */
function rowidUsers(entries: Entry[], { table, isAuto }: Column): string[] {
  const usesRowid = ({ type, owner, sql }: Entry) =>
    (owner === table.name || mentions(sql, table.name)) &&
    (type === 'table'
      ? /^CREATE VIRTUAL[\s\S]*\bcontent\s*=/i.test(sql) && !/content_rowid/i.test(sql)
      : /\.\s*(rowid|_rowid_|oid)\b/i.test(sql));
  return entries
    .filter((entry) => isAuto && usesRowid(entry))
    .map((entry) => `${entry.name} relies on the rowid of ${table.name}; make it use the key's name first.`);
}

/** SQLite cannot change a column, so the table is copied. */
function rebuild(table: Table, columns: Column[], entries: Entry[]): string[] {
  const own = entries.filter(({ owner }) => owner.toLowerCase() === table.name.toLowerCase());
  const { sql } = own.find(({ type }) => type === 'table') as Entry;
  const dropsAutoincrement = columns.some(({ isAuto }) => isAuto);
  const toBigint = new Map(columns.map((column) => [column.name.toLowerCase(), column.isAuto]));
  const copy = `keyflake_new_${table.name}`;
  const stored = table.columns
    .filter(({ isGenerated }) => !isGenerated)
    .map((column) => name(column.name))
    .join(', ');
  const keepsSequence =
    !dropsAutoincrement &&
    /\bAUTOINCREMENT\b/i.test(sql) &&
    entries.some((entry) => entry.name === 'sqlite_sequence');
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
    ...own.filter(({ type }) => type !== 'table').map((entry) => entry.sql),
  ];
}

/** Worked out when it runs, so that the file suits any copy of the database. */
function counterStatements({ keys }: Plan, hasSequences: boolean): string[] {
  return [
    "ATTACH (SELECT NULLIF(file, '') || '.keyflake' FROM pragma_database_list WHERE name = 'main') AS keyflake",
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
