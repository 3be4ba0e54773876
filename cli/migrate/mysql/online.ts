// pt-online-schema-change fills a copy of each table, and keeps it up to date. Dropping AUTO_INCREMENT would copy a
// table again, so the copy has none, and it takes the table's place only when the user switches.
import { createHash } from 'node:crypto';
import { mysqlAssertion as assertion } from '../../../adapters/stores/dialects/mysql.js';
import { type ForeignKey, labelOf, sqlName, type Table } from '../../catalog/catalog.js';
import { shellWord } from '../../shell.js';
import { inMegabytes, sizeOf } from '../notes.js';
import { type Pace, type Plan, type Program, refuse, tablesOf } from '../plan.js';
import { terminated } from '../render.js';
import { codeNotes } from '../user-code.js';
import { checksAfter, checksBefore, hasForeignKey } from './checks.js';
import { obstaclesIn } from './obstacles.js';
import { changesOf, isTable, isVersioned, type MysqlSchema, name, readSchema } from './schema.js';
import { counterStatements, runIf, SQL_MODE } from './script.js';

/** The tool takes names in a list of its own syntax, with no way to quote them. */
const PLAIN_NAME = /^\w+$/;
const LOCK_TRIES = 60;

function beside(table: Table, role: 'new' | 'old'): Table {
  const hash = createHash('sha256').update(table.name).digest('hex').slice(0, 8);
  return { ...table, name: `keyflake_${role}_${table.name.slice(0, 40)}_${hash}` };
}

/** A constraint's name must be unique in its database, so the tool gives the copy's another. */
const nameInCopy = (key: string) => (key.startsWith('__') ? key.slice(2) : `_${key}`.slice(0, 64));

const exists = (table: Table) => `EXISTS (SELECT 1 FROM information_schema.TABLES WHERE ${isTable(table)})`;
const triggersOf = (table: Table) =>
  `information_schema.TRIGGERS WHERE ${isTable(table, 'EVENT_OBJECT_SCHEMA', 'EVENT_OBJECT_TABLE')}`;

export async function mysqlOnline(plan: Plan, pace: Pace): Promise<Program> {
  const schema = await readSchema(plan);
  const { catalog } = plan;
  const tables = tablesOf(schema.changed);
  const [{ home = '' } = {}] = await catalog.reader.all<'home'>('SELECT DATABASE() AS home');
  if (tables.length === 0) refuse(['No table needs to be copied. Leave out --online.']);
  if (plan.default !== undefined)
    refuse(['Give --default in a run of its own, after the switch; it copies nothing.']);
  refuse([...(await obstaclesIn(schema)), ...(await onlineObstacles(schema, tables, home))]);

  const outgoing = catalog.foreignKeys.filter(({ table }) => tables.includes(table));
  const copy = changesOf(schema).map(([table, changes]) =>
    [
      `pt-online-schema-change --execute --alter ${shellWord(changes.join(', '))}`,
      `--new-table-name ${beside(table, 'new').name} --no-swap-tables --no-drop-new-table --no-drop-triggers`,
      `--chunk-size ${pace.batch} --sleep ${pace.pause / 1000} --charset utf8mb4 --no-version-check`,
      `--set-vars ${shellWord(`lock_wait_timeout=1,sql_mode='${SQL_MODE.replaceAll(',', '\\,')}'`)}`,
      `--tries create_triggers:${LOCK_TRIES}:1 --defaults-file "$KEYFLAKE_MYSQL_CNF" "$@" D=${table.schema ?? home},t=${table.name}`,
    ].join(' \\\n    '),
  );
  const counters = plan.to === 'ticket' && plan.step !== 'widen' ? counterStatements(plan) : [];
  const hasCopy = exists(beside(tables[0] as Table, 'new'));
  const text = `set -eu
: "\${KEYFLAKE_MYSQL_CNF:?Name an option file that has the host, user and password under [client].}"
client() { mysql --defaults-file="$KEYFLAKE_MYSQL_CNF" --default-character-set=utf8mb4 --database=${home} --batch --skip-column-names; }

# A statement that waits for a lock holds up all behind it. So it gives up after a second, and is tried again.
sql() {
  statements="SET lock_wait_timeout = 1, sql_mode = '${SQL_MODE}'; $(cat)"
  tries=1
  until output=$(printf '%s\\n' "$statements" | client 2>&1); do
    case "$output" in *'ERROR 1205'* | *'ERROR 1213'*) ;; *) tries=${LOCK_TRIES} ;; esac
    [ "$tries" -lt ${LOCK_TRIES} ] || { printf '%s\\n' "$output" >&2; exit 1; }
    tries=$((tries + 1))
    sleep 1
  done
}

undo() {
  ${runs(undo(schema, tables, home))}
}

step=\${1:-}
[ $# -eq 0 ] || shift
case "$step" in
copy)
  undo
  ${runs(checksBefore(schema, outgoing))}
  ${copy.join('\n  ')}
  echo 'The copies are ready, and are kept up to date. Next: switch.'
  ;;
switch)
  has_copy=$(client ${heredoc([`SELECT ${hasCopy}`])}
  )
  if [ "$has_copy" = 1 ]; then
    ${runs([...tables.flatMap((table) => copyIsWhole(schema, table)), ...counters])}
    ${runs([swap(schema, tables)])}
  fi
  ${runs([
    `DROP TABLE IF EXISTS ${tables.map((table) => sqlName(catalog, beside(table, 'old'))).join(', ')}`,
    'SET foreign_key_checks = 0',
    ...outgoing.flatMap((key) => restoreName(schema, key)),
    ...checksAfter(schema, outgoing),
    ...counters,
  ])}
  echo 'Done.'
  ;;
undo) undo ;;
*) echo 'Give one word: copy, switch or undo.' >&2; exit 2 ;;
esac`;
  const bytes = tables.reduce((sum, table) => sum + sizeOf(table).bytes, 0);
  const notes = [
    'It needs pt-online-schema-change, from percona-toolkit, and KEYFLAKE_MYSQL_CNF: the path of an option file with the login.',
    `  sh <this file> copy    copies the tables beside the writers, on about ${inMegabytes(bytes)} more disk. Further words go to the tool.`,
    `  sh <this file> switch  compares the copies, and puts them in place. ${plan.switched.length > 0 ? 'Run it as the old writers stop: after it, a writer that brings no key fails.' : ''}`,
    '  sh <this file> undo    takes everything back, before the switch.',
    'On MySQL 8.4 and later, a tool older than 3.6 needs --recursion-method=none, and then does not watch the lag of replicas.',
    'If one of them stops, run it again. Change no table in between.',
    ...codeNotes(plan, schema.code),
  ];
  return { notes, text, language: 'sh' };
}

/** Quoted, so that the shell expands nothing in it. */
function heredoc(statements: string[]): string {
  const body = statements.map(terminated).join('\n');
  let end = 'SQL';
  while (body.split('\n').includes(end)) end += '_';
  return `<<'${end}'\n${body}\n${end}`;
}

const runs = (statements: string[]) => `sql ${heredoc(statements)}`;

async function onlineObstacles(schema: MysqlSchema, tables: Table[], home: string): Promise<string[]> {
  const { catalog } = schema.plan;
  const joining = catalog.foreignKeys.filter(({ pairs }) =>
    pairs.some(([, to]) => tables.includes(to.table)),
  );
  const problems = [...joining, ...schema.foreignKeys].map(
    (key) =>
      `The foreign key ${key.name} of ${labelOf(key.table)} would have to be off while a table is swapped, and deletes would leave orphans. Migrate without --online, which locks the tables; or drop that key first.`,
  );
  for (const table of tables) {
    const triggers = await catalog.reader.all<'name'>(
      `SELECT TRIGGER_NAME AS name FROM ${triggersOf(table)} AND LEFT(TRIGGER_NAME, 7) <> 'pt_osc_'`,
    );
    const checks = schema.linesOf(table).flatMap((line) => /^CONSTRAINT (`.*`) CHECK /.exec(line)?.[1] ?? []);
    const obstacles = [
      ...triggers.map((trigger) => `the trigger ${trigger.name}`),
      ...checks.map((check) => `the check ${check}`),
      ...(isVersioned(schema, table) ? ['its history'] : []),
      ...(table.primaryKey.length === 0 ? ['its rows, with no primary key'] : []),
      ...(PLAIN_NAME.test(table.name + (table.schema ?? home)) ? [] : ['a name that needs quotes']),
    ];
    problems.push(
      ...obstacles.map(
        (what) =>
          `An online copy of ${labelOf(table)} cannot keep ${what}. Change that first, or leave out --online.`,
      ),
    );
  }
  return problems;
}

/** The tool's triggers go first: without the copy, they would fail every write. */
function undo({ plan: { catalog } }: MysqlSchema, tables: Table[], home: string): string[] {
  return tables.flatMap((table) => {
    const prefix = `pt_osc_${table.schema ?? home}_${table.name}`.slice(0, 60);
    return [
      ...assertion(
        `NOT ${exists(beside(table, 'old'))}`,
        'the copies are in place already. Run "switch" again to finish.',
      ),
      ...['ins', 'upd', 'del'].map(
        (event) => `DROP TRIGGER IF EXISTS ${sqlName(catalog, { ...table, name: `${prefix}_${event}` })}`,
      ),
      `DROP TABLE IF EXISTS ${sqlName(catalog, beside(table, 'new'))}`,
    ];
  });
}

/** One statement reads both tables at one moment. */
function copyIsWhole({ plan: { catalog } }: MysqlSchema, table: Table): string[] {
  const copy = beside(table, 'new');
  const values = table.columns.map(
    (column) => `ISNULL(${name(column.name)}), CAST(${name(column.name)} AS BINARY)`,
  );
  const sumOf = (each: Table) =>
    `(SELECT CONCAT(COUNT(*), ' ', BIT_XOR(CRC32(CONCAT_WS(',', ${values.join(', ')})))) FROM ${sqlName(catalog, each)})`;
  const columnsOf = (each: Table) =>
    `(SELECT COUNT(*) FROM information_schema.COLUMNS WHERE ${isTable(each)})`;
  const problem = `the copy of ${labelOf(table)} is not whole. Run "copy" again.`;
  return [
    ...assertion(
      `(SELECT COUNT(*) FROM ${triggersOf(table)}) = 3 AND ${columnsOf(table)} = ${columnsOf(copy)}`,
      problem,
    ),
    'SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ',
    ...assertion(`${sumOf(table)} = ${sumOf(copy)}`, problem),
  ];
}

function swap({ plan: { catalog } }: MysqlSchema, tables: Table[]): string {
  const move = (from: Table, to: Table) => `${sqlName(catalog, from)} TO ${sqlName(catalog, to)}`;
  return `RENAME TABLE ${tables.flatMap((table) => [move(table, beside(table, 'old')), move(beside(table, 'new'), table)]).join(', ')}`;
}

/** In one statement, so that the table is never without it. */
function restoreName({ plan, lineOf }: MysqlSchema, key: ForeignKey): string[] {
  const passing = nameInCopy(key.name);
  return runIf(
    hasForeignKey({ ...key, name: passing }),
    `ALTER TABLE ${sqlName(plan.catalog, key.table)} DROP FOREIGN KEY ${name(passing)}, ADD ${lineOf(key.table, `CONSTRAINT ${name(key.name)} FOREIGN KEY`)}`,
  );
}
