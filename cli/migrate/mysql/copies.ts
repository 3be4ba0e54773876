// The SQL round an online copy: checking it, putting it in place, and taking it back.
import { createHash } from 'node:crypto';
import { type ForeignKey, labelOf, type Table } from '../../../adapters/catalog/catalog.js';
import { mysqlAssertion as assertion, runIf } from '../../../adapters/stores/dialects/mysql.js';
import { sqlName } from '../../catalog/catalog.js';
import { hasForeignKey } from './checks.js';
import { isTable, type MysqlSchema, name } from './schema.js';

export function beside(table: Table, role: 'new' | 'old'): Table {
  const hash = createHash('sha256').update(table.name).digest('hex').slice(0, 8);
  return { ...table, name: `keyflake_${role}_${table.name.slice(0, 40)}_${hash}` };
}

/** A constraint's name must be unique in its database, so the tool gives the copy's another. */
const nameInCopy = (key: string) => (key.startsWith('__') ? key.slice(2) : `_${key}`.slice(0, 64));

export const exists = (table: Table) =>
  `EXISTS (SELECT 1 FROM information_schema.TABLES WHERE ${isTable(table)})`;
export const triggersOf = (table: Table) =>
  `information_schema.TRIGGERS WHERE ${isTable(table, 'EVENT_OBJECT_SCHEMA', 'EVENT_OBJECT_TABLE')}`;

/** The tool's triggers go first: without the copy, they would fail every write. */
export function undo({ plan: { catalog } }: MysqlSchema, tables: Table[], home: string): string[] {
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
export function copyIsWhole({ plan: { catalog } }: MysqlSchema, table: Table): string[] {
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

export function swap({ plan: { catalog } }: MysqlSchema, tables: Table[]): string {
  const move = (from: Table, to: Table) => `${sqlName(catalog, from)} TO ${sqlName(catalog, to)}`;
  return `RENAME TABLE ${tables.flatMap((table) => [move(table, beside(table, 'old')), move(beside(table, 'new'), table)]).join(', ')}`;
}

/** In one statement, so that the table is never without it. */
export function restoreName({ plan, lineOf }: MysqlSchema, key: ForeignKey): string[] {
  const passing = nameInCopy(key.name);
  return runIf(
    hasForeignKey({ ...key, name: passing }),
    `ALTER TABLE ${sqlName(plan.catalog, key.table)} DROP FOREIGN KEY ${name(passing)}, ADD ${lineOf(key.table, `CONSTRAINT ${name(key.name)} FOREIGN KEY`)}`,
  );
}
