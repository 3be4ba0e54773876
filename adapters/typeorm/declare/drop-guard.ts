// On MySQL and PostgreSQL, TypeORM changes a column's type by dropping it and adding another. For a key, that is refused.

import type { DataSource, QueryRunner, Table, TableColumn } from 'typeorm';
import { shellWord } from '../../../src/shell-word.js';
import { KeyflakeError, onceFor, quote } from '../../kit/index.js';
import { onPrimary } from '../database.js';
import type { ColumnMetadata } from '../patches/internals.js';
import { PATCHES } from '../patches/table.js';
import type { KeyedSource } from '../registry.js';

type SchemaBuilder = ReturnType<DataSource['driver']['createSchemaBuilder']>;

/** The parts of a schema builder that are not in its type. */
interface Planner {
  queryRunner: QueryRunner;
}

export function guardKeyColumns(dataSource: DataSource, current: () => KeyedSource): void {
  const { driver } = dataSource;
  onceFor(driver, 'typeorm-drop-guard', () =>
    PATCHES.wrap<unknown, [], SchemaBuilder>(
      driver,
      'Driver.createSchemaBuilder',
      (_driver, _args, create) => {
        const builder = create();
        // A migration is written on one database and run on another, which may have rows where this has none.
        PATCHES.wrap(builder, 'SchemaBuilder.log', async () => {
          const { statements, dropped } = await plan(create(), current());
          refuseToDrop(current(), dropped);
          return statements;
        });
        // Planned first, since on MySQL a change that has begun cannot be undone.
        PATCHES.wrap(builder, 'SchemaBuilder.build', async (_builder, _none, build) => {
          const { dropped } = await plan(create(), current());
          refuseToDrop(current(), await withValues(current(), dropped));
          return build();
        });
        return builder;
      },
    ),
  );
}

/** Works out TypeORM's changes without making them, and which columns of keys they would drop. */
async function plan(builder: SchemaBuilder, { origins, dataSource: { driver } }: KeyedSource) {
  const dropped: ColumnMetadata[] = [];
  function noteDrop(table: Table | string, column: TableColumn | string): void {
    const { tableName } = driver.parseTableName(table);
    const name = typeof column === 'string' ? column : column.name;
    for (const each of origins.keys()) {
      if (each.entityMetadata.tableName === tableName && each.databaseName === name) dropped.push(each);
    }
  }

  PATCHES.wrap<Planner>(
    builder,
    'SchemaBuilder.executeSchemaSyncOperationsInProperOrder',
    ({ queryRunner }, _, run) => {
      PATCHES.wrap<QueryRunner, Parameters<QueryRunner['dropColumn']>>(
        queryRunner,
        'QueryRunner.dropColumn',
        (_runner, args, drop) => {
          noteDrop(args[0], args[1]);
          return drop(...args);
        },
      );
      return run();
    },
  );
  return { statements: await builder.log(), dropped };
}

async function withValues(
  { dataSource, dialect }: KeyedSource,
  columns: ColumnMetadata[],
): Promise<ColumnMetadata[]> {
  const populated: ColumnMetadata[] = [];
  for (const column of columns) {
    const table = quote(dialect, ...column.entityMetadata.tablePath.split('.'));
    const sql = `SELECT 1 FROM ${table} WHERE ${quote(dialect, column.databaseName)} IS NOT NULL LIMIT 1`;
    const rows = await onPrimary<unknown[]>(dataSource, undefined, (runner) => runner.query(sql));
    if (rows.length > 0) populated.push(column);
  }
  return populated;
}

function refuseToDrop({ origins }: KeyedSource, columns: ColumnMetadata[]): void {
  const keys = [...new Set(columns.flatMap((column) => origins.get(column) ?? []))];
  if (!keys[0]) return;
  const names = columns.map(
    ({ entityMetadata, databaseName }) => `${entityMetadata.tableName}.${databaseName}`,
  );
  const tables = [...new Set(keys.map(({ column }) => shellWord(column.entityMetadata.tableName)))];
  const { type, kind, isExisting } = keys[0].spec;
  const flags = `--to ${kind === 'ticket' ? 'ticket' : 'snowflake'}${isExisting ? ' --step widen' : ''}`;
  const cure =
    type === 'integer'
      ? `Change them in place first: npx keyflake migrate --db <url> --table ${tables.join(' ')} ${flags} --typeorm <folder>`
      : 'Change their type in place first, with a migration of your own; "keyflake migrate" does that only for integer keys';
  throw new KeyflakeError(
    'UNSUPPORTED',
    `TypeORM would drop ${names.join(', ')} with all the ids in them, to give them a key's type. ${cure}.`,
  );
}
