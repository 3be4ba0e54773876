// Which key each column holds: its own, or the one that a foreign key, `publicIds.references` or a view leads to.
import type { DataSource, EntityTarget, ObjectLiteral } from 'typeorm';
import type { KeyOptions } from '../../kit/index.js';
import type { ColumnMetadata } from '../patches/internals.js';
import { selectedKeys } from '../read/selected-keys.js';
import type { KeyedSource } from '../registry.js';
import type { ColumnCodec } from './column-codec.js';

export function originsOf(
  dataSource: DataSource,
  keys: Map<ColumnMetadata, ColumnCodec>,
  { publicIds }: KeyOptions,
) {
  const columns = new Set(dataSource.entityMetadatas.flatMap((metadata) => metadata.columns));

  /** The kit reports a target that is no entity. */
  function declaredTarget({
    entityMetadata,
    propertyPath,
    type,
  }: ColumnMetadata): ColumnMetadata | undefined {
    const target = publicIds?.references?.[`${entityMetadata.name}.${propertyPath}`] as
      | EntityTarget<ObjectLiteral>
      | undefined;
    if (!target || !dataSource.hasMetadata(target) || /json/.test(`${type}`)) return undefined;
    return dataSource.getMetadata(target).primaryColumns[0];
  }

  function originOf(column: ColumnMetadata | undefined, hopsLeft: number): ColumnCodec | undefined {
    if (!column || hopsLeft === 0) return undefined;
    const key = keys.get(column) ?? originOf(column.referencedColumn, hopsLeft - 1);
    if (key) return key;
    // A declared reference to any other key stays as it is, and toPublic converts it.
    const declared = originOf(declaredTarget(column), hopsLeft - 1);
    return declared?.publicIds && declared;
  }

  const origins = new Map<ColumnMetadata, ColumnCodec>();
  for (const column of columns) {
    const key = originOf(column, columns.size);
    if (key) origins.set(column, key);
  }
  return origins;
}

/** The public keys that views select with a query builder. A view that is written as SQL must declare its own. */
export function selectedByViews({ dataSource, origins }: KeyedSource): [ColumnMetadata, ColumnCodec][] {
  return dataSource.entityMetadatas.flatMap(({ expression, columns }) => {
    if (typeof expression !== 'function') return [];
    const selected = selectedKeys(dataSource, expression(dataSource).expressionMap);
    return columns.flatMap((column): [ColumnMetadata, ColumnCodec][] => {
      const key = selected.get(column.databaseName);
      return key && !origins.has(column) ? [[column, key]] : [];
    });
  });
}
