import type { DataSource } from 'typeorm';
import { KeyflakeError, onceFor, quote, wrapMethod } from '../kit/index.js';
import { onPrimary } from './database.js';
import type { ColumnMetadata } from './internals.js';
import type { KeyedSource } from './registry.js';

type SchemaBuilder = ReturnType<DataSource['driver']['createSchemaBuilder']>;

/** On MySQL and PostgreSQL, TypeORM changes a column's type by dropping it and adding another. */
export function guardKeyColumns(dataSource: DataSource, current: () => KeyedSource): void {
  onceFor(dataSource.driver, 'typeorm-drop-guard', () =>
    wrapMethod<unknown, [], SchemaBuilder>(
      dataSource.driver,
      'createSchemaBuilder',
      (_driver, _args, create) => {
        const builder = create();
        // A migration is written on one database and run on another, which may have rows where this has none.
        wrapMethod<unknown, [], ReturnType<SchemaBuilder['log']>>(
          builder,
          'log',
          async (_builder, _none, log) => {
            const planned = await log();
            refuseToDrop(current(), droppedBy(current(), planned.upQueries));
            return planned;
          },
        );
        // Planned first, since on MySQL a change that has begun cannot be undone.
        wrapMethod(builder, 'build', async (_builder, _none, build) => {
          const dropped = droppedBy(current(), (await create().log()).upQueries);
          refuseToDrop(current(), await withValues(current(), dropped));
          return build();
        });
        return builder;
      },
    ),
  );
}

function droppedBy({ origins, dialect }: KeyedSource, queries: { query: string }[]): ColumnMetadata[] {
  return [...origins.keys()].filter(({ entityMetadata, databaseName }) => {
    const drop = `${quote(dialect, entityMetadata.tableName)} DROP COLUMN ${quote(dialect, databaseName)}`;
    return queries.some(({ query }) => query.endsWith(drop));
  });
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
  const forShell = (name: string) => (/^\w+$/.test(name) ? name : `'${name.replaceAll("'", "'\\''")}'`);
  const tables = [...new Set(keys.map(({ column }) => forShell(column.entityMetadata.tableName)))];
  const cure =
    keys[0].spec.type === 'integer'
      ? `Change them in place first: npx keyflake migrate --db <url> --table ${tables.join(' ')} --to ${keys[0].spec.kind === 'ticket' ? 'ticket' : 'snowflake'}${keys[0].spec.isExisting ? ' --step widen' : ''} --typeorm <folder>`
      : 'Change their type in place first, with a migration of your own; "keyflake migrate" does that only for integer keys';
  throw new KeyflakeError(
    'UNSUPPORTED',
    `TypeORM would drop ${names.join(', ')} with all the ids in them, to give them a key's type. ${cure}.`,
  );
}
