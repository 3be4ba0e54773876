// What would stop the script half-way, or let it finish and then refuse the new keys.

import { type Column, columnLabel, labelOf, type Table } from '../../../adapters/catalog/catalog.js';
import { reasonOf } from '../../../src/errors.js';
import { byTable, LARGEST_SNOWFLAKE } from '../plan.js';
import { mentions } from '../user-code.js';
import { isTable, type MysqlSchema, name } from './schema.js';

export async function obstaclesIn(schema: MysqlSchema): Promise<string[]> {
  const { plan } = schema;
  const problems = [
    ...unmatchedReferences(schema),
    ...plan.widened.flatMap((column) => generatedFrom(schema, column)),
    ...plan.keys
      .filter((key) => key.name === 'my_row_id')
      .map(
        (key) =>
          `${columnLabel(key)} is a key that MySQL made, and hides; give the table one of its own first.`,
      ),
  ];
  for (const [table, columns] of plan.to === 'snowflake' ? byTable(plan.related) : []) {
    problems.push(...(await boundedPartitions(schema, table, columns)));
    problems.push(...(await brokenExpressions(schema, table, columns)));
  }
  return problems;
}

/** Both ends of a foreign key must have one type. */
function unmatchedReferences({ plan: { widened }, foreignKeys }: MysqlSchema): string[] {
  return foreignKeys
    .flatMap(({ pairs }) => pairs)
    .filter(([from, to]) => widened.includes(from) && !widened.includes(to) && !to.type.startsWith('bigint'))
    .map(([from, to]) => `${columnLabel(from)} also refers to ${columnLabel(to)}; add that with --also.`);
}

function generatedFrom({ lineOf }: MysqlSchema, source: Column): string[] {
  return source.table.columns
    .filter(
      (column) => column.isGenerated && mentions(lineOf(column.table, name(column.name)), name(source.name)),
    )
    .map((column) => `${columnLabel(column)} is generated from ${source.name}; drop it first.`);
}

async function boundedPartitions({ plan }: MysqlSchema, table: Table, columns: Column[]): Promise<string[]> {
  const [bounded] = await plan.catalog.reader.all<'expression'>(
    `SELECT PARTITION_EXPRESSION AS expression FROM information_schema.PARTITIONS
     WHERE ${isTable(table)} AND PARTITION_METHOD REGEXP '^(RANGE|LIST)'
     GROUP BY 1 HAVING NOT MAX(PARTITION_DESCRIPTION REGEXP '^(MAXVALUE|DEFAULT)')`,
  );
  return columns
    .filter((column) => mentions(bounded?.expression, column.name))
    .map(
      (column) =>
        `No partition of ${labelOf(table)} would take a snowflake in ${column.name}; add one with MAXVALUE first.`,
    );
}

/** Tries the table's checks and functional indexes on a row that has snowflakes, and null for the rest. */
async function brokenExpressions(
  { plan, linesOf }: MysqlSchema,
  table: Table,
  columns: Column[],
): Promise<string[]> {
  const { reader } = plan.catalog;
  const checks = linesOf(table).flatMap(
    (line) => /^(?:CONSTRAINT )?`.* CHECK (\(.*\))$/.exec(line)?.[1] ?? [],
  );
  const indexes = await reader.all<'EXPRESSION'>(
    `SELECT * FROM information_schema.STATISTICS WHERE ${isTable(table)}`,
  );
  const expressions = [
    ...checks.map((text) => ({ text, isCheck: true })),
    ...indexes.map(({ EXPRESSION = '' }) => ({ text: EXPRESSION.replaceAll("\\'", "'"), isCheck: false })),
  ];

  const problems: string[] = [];
  for (const column of columns) {
    for (const { text, isCheck } of expressions.filter((each) => mentions(each.text, name(column.name)))) {
      const failureWith = async (value: string) => {
        const row = table.columns.map((each) => `${each === column ? value : 'NULL'} AS ${name(each.name)}`);
        const [result] = await reader.all<'v'>(`SELECT ${text} AS v FROM (SELECT ${row.join()}) AS t`);
        const [warning] = await reader.all<'Message'>('SHOW WARNINGS');
        return warning?.Message ?? (isCheck && result?.v === '0' ? 'it is false' : undefined);
      };
      const failure = await failureWith(LARGEST_SNOWFLAKE).catch(reasonOf);
      if (failure && !(await failureWith('1').catch(reasonOf)))
        problems.push(
          `The ${isCheck ? 'check' : 'index on'} ${text} of ${labelOf(table)} would refuse a snowflake (${failure}); change it first.`,
        );
    }
  }
  return problems;
}
