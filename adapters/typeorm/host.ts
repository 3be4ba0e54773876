// Describes a data source's entities to the kit.
import {
  type DataSource,
  type EntityMetadata,
  EntitySchema,
  type EntityTarget,
  type ObjectLiteral,
  type QueryRunner,
} from 'typeorm';
import {
  createKeys,
  type EntityInfo,
  invalidOption,
  KeyflakeError,
  type PropertyInfo,
  sqlAccess,
} from '../kit/index.js';
import { largestInteger } from '../sql/column-types.js';
import { dialectOf, onPrimary, storeOf } from './database.js';
import { isKeyLike } from './declare/transformer.js';
import { type ColumnMetadata, mapOperator } from './patches/internals.js';
import { unmarked } from './read/marks.js';
import { type KeyedTable, keysBySource, openTransactions, tables } from './registry.js';
import { keyOptionsOf } from './with-keys.js';

/** The same object before `initialize()` and after. */
export function keysFor(dataSource: DataSource) {
  const keys = keysBySource.get(dataSource) ?? newKeys(dataSource);
  keysBySource.set(dataSource, keys);
  return keys;
}

function newKeys(dataSource: DataSource) {
  function checkInitialized(): void {
    if (!dataSource.isInitialized)
      throw new KeyflakeError('NOT_SET_UP', 'The data source is not open. Await its initialize() first.');
  }
  return createKeys<EntityMetadata, QueryRunner>(
    {
      client: dataSource,
      entities: () => dataSource.entityMetadatas,
      describe: (metadata) => describe(dataSource, metadata),
      find(given) {
        const target = given as EntityTarget<ObjectLiteral>;
        checkInitialized();
        if (target && dataSource.hasMetadata(target)) return dataSource.getMetadata(target);
        throw invalidOption('The entity', target, "one of the data source's");
      },
      entityOfRow: ({ constructor: type }) =>
        dataSource.entityMetadatas.find(({ target }) => target === type),
      toStored(metadata, property, value) {
        const [column] = metadata.findColumnsWithPropertyPath(property) as [ColumnMetadata];
        // A relation may be given as its row.
        const own = isKeyLike(value)
          ? value
          : (column.referencedColumn?.getEntityValue(value as ObjectLiteral) ?? value);
        return unmarked(dataSource.driver.preparePersistentValue(own, column));
      },
      open: async () => checkInitialized(),
      store: async () => storeOf(dataSource),
      access: (runner) =>
        sqlAccess({
          dialect: dialectOf(dataSource),
          query: (sql, values) => onPrimary(dataSource, runner, (own) => own.query(sql, values)),
          get joinsTransaction() {
            // On SQLite, a data source has one runner for all its callers.
            return dialectOf(dataSource) === 'sqlite' && dataSource.createQueryRunner().isTransactionActive;
          },
          get transaction() {
            return runner?.isTransactionActive ? openTransactions.get(runner) : undefined;
          },
        }),
      mapOperator,
    },
    { publicIds: keyOptionsOf(dataSource)?.publicIds },
  );
}

function describe({ options }: DataSource, metadata: EntityMetadata): EntityInfo<EntityMetadata> {
  const table = tables.get(metadata);
  const properties: EntityInfo<EntityMetadata>['properties'] = {};
  // A row of a parent class may be of any child class.
  for (const { columns, relations, relationIds } of [metadata, ...metadata.childEntityMetadatas]) {
    for (const column of columns)
      properties[column.propertyPath] = {
        ...plainColumn(column),
        ...(table && describeColumn(column, table)),
      };
    for (const { propertyPath: path, inverseEntityMetadata: related, isLazy } of relations) {
      properties[path] = { ...rowOrIdOf(related), ...properties[path] };
      if (isLazy) properties[path.replace(/[^.]+$/, '__$&__')] = rowOrIdOf(related);
    }
    for (const { propertyName, relation } of relationIds)
      properties[propertyName] = rowOrIdOf(relation.inverseEntityMetadata);
  }
  const { name, target, tableName, schema, tableType } = metadata;
  const hasClass = typeof target === 'function';
  const asSchema = Object.values(options.entities ?? {}).find(
    (each) => each instanceof EntitySchema && each.options.name === name,
  );
  return {
    name,
    given: hasClass ? target : (asSchema ?? name),
    table: tableName,
    schema,
    isView: tableType === 'view',
    hasClass,
    properties,
  };
}

function plainColumn({
  type,
  databaseName,
  isPrimary,
  referencedColumn: target,
}: ColumnMetadata): PropertyInfo<EntityMetadata> {
  return {
    column: databaseName,
    type: typeof type === 'function' ? type.name : type,
    isId: isPrimary,
    references: target && { entity: target.entityMetadata, property: target.propertyPath },
  };
}

function describeColumn(
  column: ColumnMetadata,
  { origins, dialect, options }: KeyedTable,
): PropertyInfo<EntityMetadata> {
  const origin = origins.get(column);
  if (!origin) return {};
  const { entityMetadata: entity, propertyPath: property } = origin.column;
  if (origin.column !== column) return { references: { entity, property }, isId: column.isPrimary };
  return {
    ...origin.form,
    key: origin.spec,
    isBinary: origin.isBinary,
    options,
    // In single-table inheritance, this is the parent.
    entity: entity.name,
    ...origin.address,
    scope: [...origin.scopeColumns.values()].map((each) => each.databaseName),
    isId: column.isPrimary,
    isNullable: column.isNullable,
    max: origin.spec.isInt ? largestInteger(32, column.unsigned && dialect === 'mysql') : undefined,
  };
}

function rowOrIdOf(entity: EntityMetadata): PropertyInfo<EntityMetadata> {
  const [id, other] = entity.primaryColumns;
  return { relation: entity, references: id && !other ? { entity, property: id.propertyPath } : undefined };
}
