// pt-online-schema-change fills a copy of each table, and keeps it up to date. Dropping AUTO_INCREMENT would copy a
// table again, so the copy has none, and it takes the table's place only when the user switches.

import type { Table } from '../../../adapters/catalog/catalog.js';
import { shellWord } from '../../../src/shell-word.js';
import { sqlName } from '../../catalog/catalog.js';
import { inMegabytes, sizeOf } from '../notes.js';
import { type Pace, type Plan, type Program, refuse, tablesOf } from '../plan.js';
import { terminated } from '../render.js';
import { codeNotes } from '../user-code.js';
import { checksAfter, checksBefore } from './checks.js';
import { beside, copyIsWhole, exists, restoreName, swap, undo } from './copies.js';
import { obstaclesIn } from './obstacles.js';
import { onlineObstacles } from './online-obstacles.js';
import { changesOf, readSchema } from './schema.js';
import { counterStatements, SQL_MODE } from './script.js';

const LOCK_TRIES = 60;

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
