import { quote } from '../../adapters/stores/dialects/index.js';
import { mysqlLiteral as literal } from '../../adapters/stores/dialects/mysql.js';
import { storeSchema } from '../../adapters/stores/schema.js';
import {
  type Column,
  columnLabel,
  type ForeignKey,
  groupBy,
  sqlName,
  type Table,
} from '../catalog/catalog.js';
import { codeNotes, counterOf, mentions, type Plan, refuse, type Script } from './plan.js';

const name = (text: string) => quote('mysql', text);
const isTable = ({ schema, name: table }: Table) =>
  `TABLE_SCHEMA = ${schema ? literal(schema) : 'DATABASE()'} AND TABLE_NAME = ${literal(table)}`;

export async function mysqlScript(plan: Plan): Promise<Script> {
  const { catalog, widened, switched } = plan;
  const changed = new Set([...widened, ...switched]);
  const foreignKeys = catalog.foreignKeys.filter(({ pairs }) =>
    pairs.flat().some((column) => changed.has(column)),
  );
  const lines = new Map<Table, string[]>();
  for (const { table } of [...changed, ...foreignKeys]) {
    const [row] = await catalog.reader.all<'Create Table'>(`SHOW CREATE TABLE ${sqlName(catalog, table)}`);
    lines.set(table, row?.['Create Table'].split('\n').map((line) => line.trim().replace(/,$/, '')) ?? []);
  }
  /** The server's own text, so that every default, comment and rule is kept. */
  function lineOf(table: Table, start: string): string {
    const line = lines.get(table)?.find((each) => each.startsWith(`${start} `));
    refuse(line ? [] : [`The definition of ${start} in ${table.name} cannot be read; rename it first.`]);
    return line as string;
  }
  refuse([...unmatchedReferences(plan, foreignKeys), ...generatedFrom(widened, lineOf)]);

  const alters = [...groupBy(changed, ({ table }) => table)].map(([table, columns]) => {
    const changes = columns.map(
      (column) => `MODIFY ${redefined(plan, column, lineOf(table, name(column.name)))}`,
    );
    return `ALTER TABLE ${sqlName(catalog, table)}\n  ${changes.join(',\n  ')}`;
  });
  const ifPresent = (key: ForeignKey, isPresent: boolean, change: string) => [
    `SET @keyflake = IF(${isPresent ? '' : 'NOT '}EXISTS (SELECT 1 FROM information_schema.TABLE_CONSTRAINTS WHERE ${isTable(key.table)} AND CONSTRAINT_NAME = ${literal(key.name)} AND CONSTRAINT_TYPE = 'FOREIGN KEY'),\n  ${literal(`ALTER TABLE ${sqlName(catalog, key.table)} ${change}`)}, 'DO 0')`,
    'PREPARE keyflake FROM @keyflake',
    'EXECUTE keyflake',
  ];
  /** An index that MySQL made for a foreign key is replaced, under another name, when the key is added again; unless it was ever renamed. */
  function keepIndex({ table, pairs }: ForeignKey): string[] {
    const ending = ` (${pairs.map(([from]) => name(from.name))})`;
    const index = lines
      .get(table)
      ?.find((line) => line.startsWith('KEY ') && line.endsWith(ending))
      ?.slice('KEY '.length, -ending.length);
    return index ? [`ALTER TABLE ${sqlName(catalog, table)} RENAME INDEX ${index} TO ${index}`] : [];
  }
  const statements = [
    ...(plan.to === 'ticket' && plan.step !== 'widen' ? counterStatements(plan) : []),
    ...foreignKeys.flatMap((key) => ifPresent(key, true, `DROP FOREIGN KEY ${name(key.name)}`)),
    ...alters,
    ...foreignKeys.flatMap(keepIndex),
    // The rows were checked when they were written, and checking them again would copy each table a second time.
    ...(foreignKeys.length > 0
      ? ['SET @keyflake_checks = @@foreign_key_checks, foreign_key_checks = 0']
      : []),
    ...foreignKeys.flatMap((key) =>
      ifPresent(key, false, `ADD ${lineOf(key.table, `CONSTRAINT ${name(key.name)} FOREIGN KEY`)}`),
    ),
    ...(foreignKeys.length > 0 ? ['SET foreign_key_checks = @keyflake_checks'] : []),
  ];
  const code = await catalog.reader.all<'name' | 'body'>(
    `SELECT ROUTINE_NAME AS name, ROUTINE_DEFINITION AS body FROM information_schema.ROUTINES WHERE ROUTINE_SCHEMA = DATABASE()
     UNION ALL SELECT TRIGGER_NAME, ACTION_STATEMENT FROM information_schema.TRIGGERS WHERE TRIGGER_SCHEMA = DATABASE()`,
  );
  const notes = [
    'Writes to each table wait while it is copied, and foreign keys are off until the end: stop all writers first.',
    'MySQL commits each statement. If the run stops, no row is lost: run this same file again, and it finishes the rest. Do not write a new one, which could not see the foreign keys that were dropped.',
    ...codeNotes(plan, code),
  ];
  return { notes, statements, isTransactional: false };
}

function redefined({ widened, switched }: Plan, column: Column, line: string): string {
  const head = `${name(column.name)} `;
  let rest = line.slice(head.length);
  if (widened.includes(column)) rest = rest.replace(/^\w+(\(\d+\))?/, 'bigint');
  // It comes before any comment, which may hold the same word.
  return head + (switched.includes(column) ? rest.replace(' AUTO_INCREMENT', '') : rest);
}

/** Both ends of a foreign key must have one type. */
function unmatchedReferences({ widened }: Plan, foreignKeys: ForeignKey[]): string[] {
  return foreignKeys
    .flatMap(({ pairs }) => pairs)
    .filter(([from, to]) => widened.includes(from) && !widened.includes(to) && !to.type.startsWith('bigint'))
    .map(([from, to]) => `${columnLabel(from)} also refers to ${columnLabel(to)}; add that with --also.`);
}

function generatedFrom(widened: Column[], lineOf: (table: Table, start: string) => string): string[] {
  return widened.flatMap((source) =>
    source.table.columns
      .filter(
        (column) =>
          column.isGenerated && mentions(lineOf(column.table, name(column.name)), name(source.name)),
      )
      .map((column) => `${columnLabel(column)} is generated from ${source.name}; drop it first.`),
  );
}

/** Worked out when it runs, so that the file suits any copy of the database. */
function counterStatements({ catalog, keys }: Plan): string[] {
  return [
    ...storeSchema('mysql'),
    'SET @keyflake = NULL /*!80003 , information_schema_stats_expiry = 0 */',
    ...keys.flatMap((key) => [
      `SET @keyflake = GREATEST((SELECT COALESCE(MAX(${name(key.name)}), 0) FROM ${sqlName(catalog, key.table)}),\n  (SELECT COALESCE(MAX(AUTO_INCREMENT), 1) - 1 FROM information_schema.TABLES WHERE ${isTable(key.table)}))`,
      `INSERT INTO keyflake_counters (name, last_ticket) VALUES (${literal(counterOf(key))}, @keyflake)\n  ON DUPLICATE KEY UPDATE last_ticket = GREATEST(last_ticket, @keyflake)`,
    ]),
  ];
}
