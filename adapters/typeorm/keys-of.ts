import type { DataSource, EntityMetadata, EntityTarget, ObjectLiteral } from 'typeorm';
import {
  invalidOption,
  type KeyedEntity,
  KeyflakeError,
  type KeysHandle,
  keysHandle,
  type NextOptions,
  type NextResult,
  onceFor,
  type Property,
  type Public,
} from '../kit/index.js';
import { accessTo } from './database.js';
import { mapOperator } from './internals.js';
import { sources, tables } from './set-up.js';

export interface TypeormKeys extends KeysHandle {
  /** The key before the insert, in the property's own type. */
  next<
    Entity extends ObjectLiteral,
    const Options extends NextOptions<(keyof Entity & string) | `${string}.${string}`> = object,
  >(entity: EntityTarget<Entity>, options?: Options): Promise<NextResult<Entity, Options>>;
  /** A copy of a row, a list or a key, with each key and foreign key as a public id. */
  toPublic<Value>(entity: EntityTarget<ObjectLiteral>, value: Value): Public<Value>;
  /** The way back, for an id, a body or a filter. Throws INVALID_PUBLIC_ID. */
  fromPublic<Result = unknown>(entity: EntityTarget<ObjectLiteral>, input: unknown): Result;
}

/** The keys of a data source. It may be called before `initialize()`, and used after. */
export function keysOf(dataSource: DataSource): TypeormKeys {
  if (typeof dataSource?.getMetadata !== 'function')
    throw invalidOption('dataSource', dataSource, 'a DataSource');
  function checkInitialized(): void {
    if (!dataSource.isInitialized)
      throw new KeyflakeError('NOT_SET_UP', 'The data source is not open. Await its initialize() first.');
  }
  return keysHandle<EntityTarget<ObjectLiteral>>({
    keyrings: () => [sources.get(dataSource)?.keyring ?? []].flat(),
    // Read late, since a data source without keys may be of any type.
    get access() {
      return accessTo(dataSource);
    },
    mapOperator,
    open: async () => checkInitialized(),
    entityOf(target) {
      checkInitialized();
      if (!target || !dataSource.hasMetadata(target))
        throw invalidOption('The entity', target, "one of the data source's");
      return entityOf(dataSource.getMetadata(target));
    },
  }) as TypeormKeys;
}

function entityOf(metadata: EntityMetadata): KeyedEntity {
  return onceFor(metadata, 'typeorm-entity', () => describe(metadata, ''));
}

/** `prefix` leads into an embedded object. */
function describe(metadata: EntityMetadata, prefix: string): KeyedEntity {
  const table = tables.get(metadata);
  const properties = new Map<string, Property>();
  // A row of a parent class may be of any child class.
  const family = [metadata, ...metadata.childEntityMetadatas];
  const add = (path: string, property: Property) => {
    const name = path.startsWith(prefix) ? path.slice(prefix.length) : '.';
    if (!name.includes('.'))
      properties.set(name, { ...property, key: properties.get(name)?.key ?? property.key });
  };
  for (const { columns, relations, relationIds, allEmbeddeds } of family) {
    for (const column of columns) add(column.propertyPath, { key: table?.origins.get(column) });
    for (const { propertyPath } of allEmbeddeds)
      add(propertyPath, { entity: describeLater(metadata, `${propertyPath}.`) });
    for (const { propertyPath, inverseEntityMetadata: related, isLazy } of relations) {
      const property = { key: soleIdOf(related), entity: describeLater(related, '') };
      add(propertyPath, property);
      if (isLazy) add(propertyPath.replace(/[^.]+$/, '__$&__'), property);
    }
    for (const { propertyName, relation } of relationIds)
      add(propertyName, {
        key: soleIdOf(relation.inverseEntityMetadata),
        entity: describeLater(relation.inverseEntityMetadata, ''),
      });
  }
  return {
    name: metadata.name,
    keys: new Map(table?.keys.map((field) => [field.column.propertyPath, field])),
    property: (name) => properties.get(name),
  };
}

function soleIdOf(metadata: EntityMetadata) {
  const [id, ...others] = metadata.primaryColumns;
  return id && others.length === 0 ? tables.get(metadata)?.origins.get(id) : undefined;
}

/** Relations form cycles, so each is described when it is first followed. */
function describeLater(metadata: EntityMetadata, prefix: string): KeyedEntity {
  let entity: KeyedEntity | undefined;
  const property = (name: string) => {
    entity ??= prefix ? describe(metadata, prefix) : entityOf(metadata);
    return entity.property(name);
  };
  return { name: metadata.name, keys: new Map(), property };
}
