// Gives tables their trigger that makes keys, or takes it away. A trigger is found by its table, since a rename keeps its name.
import { hash } from 'node:crypto';
import { type Column, labelOf, type Table } from '../../../adapters/catalog/catalog.js';
import { quote } from '../../../adapters/stores/dialects/index.js';
import {
  mysqlAssertion as assertion,
  mysqlLiteral as literal,
} from '../../../adapters/stores/dialects/mysql.js';
import { type Catalog, sqlName } from '../../catalog/catalog.js';
import type { Row } from '../../catalog/reader.js';
import { type Plan, refuse } from '../plan.js';

type Trigger = Row<'name' | 'table_name'>;

/** The rest of a query on keyflake's triggers in a database. Default: the current one. */
export const ownTriggersIn = (schema?: string) =>
  `FROM information_schema.TRIGGERS WHERE TRIGGER_SCHEMA = ${schema ? literal(schema) : 'DATABASE()'} AND LEFT(TRIGGER_NAME, 9) = 'keyflake_'`;
const oursOn = (table: Table) =>
  `${ownTriggersIn(table.schema)} AND EVENT_OBJECT_TABLE = ${literal(table.name)}`;

/** Of the two triggers of a table with lanes, the reader comes first: alone, it would give one id to every row. */
const triggersBeside = ({ reader }: Catalog, table: Table): Promise<Trigger[]> =>
  reader.all(
    `SELECT TRIGGER_NAME AS name, EVENT_OBJECT_TABLE AS table_name ${ownTriggersIn(table.schema)} ORDER BY RIGHT(TRIGGER_NAME, 5) = '_step', 1`,
  );

/** One body has one name, so that a script can be run twice. */
function nameFor({ name: table }: Table, body: string, others: Trigger[]): string {
  for (let attempt = 0; ; attempt++) {
    const name = `keyflake_${table.slice(0, 40)}_${hash('sha256', `${attempt} ${table} ${body}`).slice(0, 8)}`;
    if (!others.some((other) => other.name === name && other.table_name !== table)) return name;
  }
}

/** Without `body`, it only removes. The new trigger is made before the old go, so that writers may go on. */
export async function replaceTriggers(catalog: Catalog, { table }: Column, body?: string): Promise<string[]> {
  const found = await triggersBeside(catalog, table);
  const own = body && nameFor(table, body, found);
  const named = (name: string) => quote('mysql', table.schema, name);
  const creation = own
    ? [
        `CREATE TRIGGER IF NOT EXISTS ${named(own)} BEFORE INSERT ON ${sqlName(catalog, table)} FOR EACH ROW\n${body}`,
        ...assertion(
          `EXISTS (SELECT 1 ${oursOn(table)} AND TRIGGER_NAME = ${literal(own)})`,
          'another table has a trigger of this name. Write this script again.',
        ),
      ]
    : [];
  const drops = found
    .filter(({ name, table_name }) => table_name === table.name && name !== own)
    .map(({ name }) => `DROP TRIGGER IF EXISTS ${named(name)}`);
  return [
    ...creation,
    ...drops,
    ...assertion(
      `(SELECT COUNT(*) ${oursOn(table)}) = ${own ? 1 : 0}`,
      'a table has a trigger that this script did not expect. Write it again.',
    ),
  ];
}

/** Refuses a server, or writers, that a trigger would not serve. */
export async function checkTriggersFit({ catalog, keys, to, mayReadLastInsertId }: Plan): Promise<void> {
  const rows = await catalog.reader.all<'Variable_name' | 'Value'>(
    `SHOW GLOBAL VARIABLES WHERE Variable_name IN
      ('version', 'log_bin', 'binlog_format', 'wsrep_on', 'group_replication_single_primary_mode')`,
  );
  const server = Object.fromEntries(rows.map((row) => [row.Variable_name, row.Value]));
  const hasManyPrimaries = server.wsrep_on === 'ON' || server.group_replication_single_primary_mode === 'OFF';
  const problems: [boolean, string][] = [
    [
      /TiDB|Vitess|PlanetScale/i.test(server.version ?? ''),
      'This server has no triggers. Leave out --default.',
    ],
    [
      server.log_bin === 'ON' && server.binlog_format === 'STATEMENT',
      'Under binlog_format STATEMENT a replica would make other keys. Set it to ROW or MIXED.',
    ],
    [
      hasManyPrimaries && to === 'snowflake',
      'On Galera, or in a group with several primaries, two members could make one snowflake. Leave out --default, or take UUIDs.',
    ],
    [
      mayReadLastInsertId && to === 'snowflake',
      `Under a trigger, LAST_INSERT_ID() and a driver's insertId are not the new key of ${keys.map(({ table }) => labelOf(table)).join(', ')}, and may be another row's. If no writer reads them, add --no-last-insert-id.`,
    ],
  ];
  refuse(problems.flatMap(([holds, problem]) => (holds ? problem : [])));
}
