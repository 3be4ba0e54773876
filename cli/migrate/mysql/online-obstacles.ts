// What pt-online-schema-change cannot copy safely.
import { labelOf, type Table } from '../../../adapters/catalog/catalog.js';
import { triggersOf } from './copies.js';
import { isVersioned, type MysqlSchema } from './schema.js';

/** The tool takes names in a list of its own syntax, with no way to quote them. */
const PLAIN_NAME = /^\w+$/;

export async function onlineObstacles(schema: MysqlSchema, tables: Table[], home: string): Promise<string[]> {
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
