import type { InsertQueryBuilder, ObjectLiteral, QueryRunner } from 'typeorm';
import { largestKeySql, type StoredKeys } from '../kit/largest-key.js';
import type { SqlDialect } from '../stores/dialects/dialect.js';
import { quote } from '../stores/dialects/index.js';
import type { ColumnMetadata } from './column-mapping.js';
import type { KeyedColumn, KeyedEntity } from './insert.js';

export type InsertBuilder = InsertQueryBuilder<ObjectLiteral>;

const ROWS_PER_QUERY = 200;

export async function readStoredKeys(
  runner: QueryRunner,
  dialect: SqlDialect,
  { column }: KeyedColumn,
): Promise<StoredKeys> {
  const table = column.entityMetadata.tablePath.split('.');
  const [stored] = await runner.query(largestKeySql(dialect, table, column.databaseName));
  return stored;
}

/** The reads that an insert needs, on the insert's own connection so that they see its transaction. */
export class StoredRows {
  constructor(
    private readonly builder: InsertBuilder,
    private readonly entity: KeyedEntity,
  ) {}

  largestKey(key: KeyedColumn): Promise<StoredKeys> {
    return this.onPrimary((runner) => readStoredKeys(runner, this.entity.dialect, key));
  }

  /** For each row, the key of the stored row that has its unique values: its own, or the one it hit. */
  async keysOfConflicts(key: ColumnMetadata, rows: ObjectLiteral[]): Promise<Map<ObjectLiteral, unknown>> {
    const { driver } = this.entity.dataSource;
    const { indexPredicate } = this.builder.expressionMap.onUpdate ?? {};
    const uniques = this.uniqueColumnSets();
    const found = new Map<ObjectLiteral, unknown>();
    for (const chunk of chunks(rows)) {
      const parameters: unknown[] = [];
      const equals = (column: ColumnMetadata, row: ObjectLiteral) => {
        const value = column.getEntityValue(row);
        const stored = typeof value === 'function' ? null : driver.preparePersistentValue(value, column);
        parameters.push(stored ?? null);
        return `${this.quote(column.databaseName)} = ${driver.createParameter('', parameters.length - 1)}`;
      };
      // One subquery for each row leaves the matching, collations included, to the database.
      const lookups = chunk.map((row, index) => {
        const candidates = uniques.map((columns, rank) => {
          const conditions = columns.map((column) => equals(column, row));
          if (indexPredicate && rank === 0) conditions.push(`(${indexPredicate})`);
          return `(SELECT ${this.quote(key.databaseName)} FROM ${this.table} WHERE ${conditions.join(' AND ')} LIMIT 1)`;
        });
        return `COALESCE(${candidates.join(', ')}, NULL) AS k${index}`;
      });
      const [values] = await this.onPrimary((runner) =>
        runner.query(`SELECT ${lookups.join(', ')}`, parameters),
      );
      chunk.forEach((row, index) => {
        const value = values[`k${index}`];
        if (value !== null) found.set(row, driver.prepareHydratedValue(value, key));
      });
    }
    return found;
  }

  /** Reads back the columns that the database filled in, sets them on the rows, and returns them. */
  async reloadDefaults(rows: ObjectLiteral[]): Promise<ObjectLiteral[]> {
    const { dataSource, metadata } = this.entity;
    const columns = metadata.getInsertionReturningColumns();
    if (columns.length === 0) return [];
    const identify = (row: ObjectLiteral) =>
      JSON.stringify(
        metadata.primaryColumns.map((column) => String(column.getEntityValue(row)).toLowerCase()),
      );
    const loaded = new Map<string, ObjectLiteral>();
    for (const chunk of chunks(rows)) {
      const ids = chunk.flatMap((row) => metadata.getEntityIdMap(row) ?? []);
      if (ids.length === 0) continue;
      const found = await this.onPrimary((runner) =>
        dataSource
          .createQueryBuilder(metadata.target, 'row', runner)
          .select(
            [...new Set([...metadata.primaryColumns, ...columns])].map(
              (column) => `row.${column.propertyPath}`,
            ),
          )
          .whereInIds(ids)
          .withDeleted()
          .setOption('create-pojo')
          .getMany(),
      );
      for (const row of found) loaded.set(identify(row), row);
    }
    return rows.map((row) => {
      const defaults = loaded.get(identify(row)) ?? {};
      dataSource.manager.merge(metadata.target, row, defaults);
      return defaults;
    });
  }

  /** The conflict target first. MySQL has none, and an ignore may name none: then any unique index can hit. */
  private uniqueColumnSets(): ColumnMetadata[][] {
    const { metadata, dialect } = this.entity;
    const target = this.builder.expressionMap.onUpdate?.conflict;
    const named = Array.isArray(target)
      ? target.flatMap((name) => metadata.findColumnWithDatabaseName(name) ?? [])
      : [];
    if (named.length > 0 && dialect !== 'mysql') return [named];
    const indices = metadata.indices.filter((index) => index.isUnique && !index.where);
    const uniques = [...metadata.uniques, ...indices].map((unique) => unique.columns);
    return [metadata.primaryColumns, ...uniques, named].filter((columns) => columns.length > 0);
  }

  private get table(): string {
    return quote(this.entity.dialect, ...this.entity.metadata.tablePath.split('.'));
  }

  private quote(name: string): string {
    return quote(this.entity.dialect, name);
  }

  private async onPrimary<T>(read: (runner: QueryRunner) => Promise<T>): Promise<T> {
    const given: QueryRunner | undefined = Object(this.builder).queryRunner;
    const runner = given ?? this.entity.dataSource.createQueryRunner('master');
    try {
      return await read(runner);
    } finally {
      if (!given) await runner.release();
    }
  }
}

function* chunks<T>(items: T[]): Generator<T[]> {
  for (let at = 0; at < items.length; at += ROWS_PER_QUERY) yield items.slice(at, at + ROWS_PER_QUERY);
}
