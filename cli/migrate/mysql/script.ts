// The script that widens MySQL tables under a lock.
import type { ForeignKey } from '../../../adapters/catalog/catalog.js';
import { mysqlLiteral as literal, runIf } from '../../../adapters/stores/dialects/mysql.js';
import { storeSchema } from '../../../adapters/stores/store-schema.js';
import { sqlName } from '../../catalog/catalog.js';
import { counterOf, type Plan, refuse, type Script, tablesOf } from '../plan.js';
import { codeNotes } from '../user-code.js';
import { checksAfter, checksBefore, hasForeignKey } from './checks.js';
import { obstaclesIn } from './obstacles.js';
import { changesOf, isTable, isVersioned, type MysqlSchema, name, readSchema } from './schema.js';

/** Strict, so that no value is cut; and otherwise lax, so that zero dates and a key of 0 stay as they are. */
export const SQL_MODE = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES';

export async function mysqlScript(plan: Plan): Promise<Script> {
  const schema = await readSchema(plan);
  const { foreignKeys, changed } = schema;
  refuse(await obstaclesIn(schema));

  const hasHistory = tablesOf(changed).some((table) => isVersioned(schema, table));
  const alters = changesOf(schema).map(
    ([table, changes]) => `ALTER TABLE ${sqlName(plan.catalog, table)}\n  ${changes.join(',\n  ')}`,
  );
  const statements = [
    `SET @keyflake_mode = @@sql_mode, sql_mode = '${SQL_MODE}'`,
    // MySQL 8.4 keeps an old foreign key to part of a unique key, and would refuse to make it again.
    'SET @keyflake = NULL /*!80400 , @keyflake_restrict = @@restrict_fk_on_non_standard_key, restrict_fk_on_non_standard_key = OFF */',
    ...(hasHistory ? ['SET system_versioning_alter_history = KEEP'] : []),
    ...checksBefore(schema, foreignKeys),
    ...(plan.to === 'ticket' && plan.step !== 'widen' ? counterStatements(plan) : []),
    ...(foreignKeys.length > 0 ? withoutForeignKeys(schema, alters) : alters),
    ...(plan.runner === 'drizzle' ? dropSerialIndexes(schema) : []),
    ...checksAfter(schema, foreignKeys),
    'SET sql_mode = @keyflake_mode /*!80400 , restrict_fk_on_non_standard_key = @keyflake_restrict */',
  ];
  const notes = [
    foreignKeys.length > 0
      ? 'Foreign keys are off while the tables are copied, so reads and writes of them, and of those that they refer to, wait until the end.'
      : 'Writes to each table wait while it is copied.',
    'MySQL commits each statement. If the run stops, no row is lost: run this same file again, and it finishes the rest. Do not write a new one, which could not see the foreign keys that were dropped.',
    ...codeNotes(plan, schema.code),
  ];
  return { notes, statements, isTransactional: false };
}

/** The tables stay locked meanwhile, or a delete would leave orphans. */
function withoutForeignKeys(schema: MysqlSchema, alters: string[]): string[] {
  const { plan, foreignKeys, changed, lineOf } = schema;
  const alter = (key: ForeignKey, change: string) =>
    `ALTER TABLE ${sqlName(plan.catalog, key.table)} ${change}`;
  const locked = tablesOf([...changed, ...foreignKeys.flatMap(({ pairs }) => pairs.flat())]);
  return [
    `LOCK TABLES ${locked.map((table) => `${sqlName(plan.catalog, table)} WRITE`).join(', ')}`,
    ...foreignKeys.flatMap((key) =>
      runIf(hasForeignKey(key), alter(key, `DROP FOREIGN KEY ${name(key.name)}`)),
    ),
    ...alters,
    ...foreignKeys.flatMap((key) => keepIndex(schema, key)),
    // MySQL would check the rows by copying each table a second time. The end of the script checks them by reading.
    'SET @keyflake_checks = @@foreign_key_checks, foreign_key_checks = 0',
    ...foreignKeys.flatMap((key) =>
      runIf(
        `NOT ${hasForeignKey(key)}`,
        alter(key, `ADD ${lineOf(key.table, `CONSTRAINT ${name(key.name)} FOREIGN KEY`)}`),
      ),
    ),
    'SET foreign_key_checks = @keyflake_checks',
    'UNLOCK TABLES',
  ];
}

/** MySQL renames an index that it made for a foreign key when the key is added again, unless it was ever renamed. */
function keepIndex({ plan, linesOf }: MysqlSchema, { table, pairs }: ForeignKey): string[] {
  const ending = ` (${pairs.map(([from]) => name(from.name))})`;
  const index = linesOf(table)
    .find((line) => line.startsWith('KEY ') && line.endsWith(ending))
    ?.slice('KEY '.length, -ending.length);
  return index ? [`ALTER TABLE ${sqlName(plan.catalog, table)} RENAME INDEX ${index} TO ${index}`] : [];
}

/** SERIAL brings a unique index beside the primary key. Drizzle's new schema has none, and `push` would try to drop it. */
function dropSerialIndexes({ plan, linesOf }: MysqlSchema): string[] {
  return plan.switched
    .filter(
      ({ table, name: key }) =>
        table.primaryKey.length === 1 && linesOf(table).includes(`UNIQUE KEY ${name(key)} (${name(key)})`),
    )
    .flatMap(({ table, name: key }) =>
      runIf(
        `EXISTS (SELECT 1 FROM information_schema.STATISTICS WHERE ${isTable(table)} AND INDEX_NAME = ${literal(key)})`,
        `ALTER TABLE ${sqlName(plan.catalog, table)} DROP INDEX ${name(key)}`,
      ),
    );
}

/** Worked out when it runs, so that the file suits any copy of the database. */
export function counterStatements({ catalog, keys }: Plan): string[] {
  return [
    ...storeSchema('mysql'),
    'SET @keyflake = NULL /*!80003 , information_schema_stats_expiry = 0 */',
    ...keys.flatMap((key) => [
      `SET @keyflake = GREATEST((SELECT COALESCE(MAX(${name(key.name)}), 0) FROM ${sqlName(catalog, key.table)}),\n  (SELECT COALESCE(MAX(AUTO_INCREMENT), 1) - 1 FROM information_schema.TABLES WHERE ${isTable(key.table)}))`,
      `INSERT INTO keyflake_counters (name, last_ticket) VALUES (${literal(counterOf(key))}, @keyflake)\n  ON DUPLICATE KEY UPDATE last_ticket = GREATEST(last_ticket, @keyflake)`,
    ]),
  ];
}
