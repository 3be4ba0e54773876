import {
  DataSource,
  type DataSourceOptions,
  type EntityMetadata,
  InsertQueryBuilder,
  type InsertResult,
} from 'typeorm';
import { KeyflakeError } from '../../src/errors.js';
import { processWide } from '../../src/process-wide.js';
import { warnOfSharedTables } from '../kit/authority.js';
import { closeKeyrings, type KeyOptions, keyringOf } from '../kit/keyring.js';
import { wrapMethod } from '../kit/wrap-method.js';
import { type ColumnMetadata, definitionOf, type KeyDefinition, mapColumn } from './column-mapping.js';
import { dialectOf, homeOf, storeOf } from './database.js';
import { readIntegersExactly } from './exact-sqlite.js';
import { insertWithKeys, type KeyedColumn, type KeyedEntity } from './insert.js';
import { hookRelations } from './relation-keys.js';
import type { InsertBuilder } from './stored-rows.js';
import { prepareTransactions } from './transactions.js';

const OPTIONS = Symbol.for('keyflake.typeorm.options');

const { hooked, entities } = processWide('typeorm-entities', () => ({
  hooked: new WeakSet<object>(),
  entities: new WeakMap<EntityMetadata, KeyedEntity>(),
}));

/** Wraps the options of a data source whose entities have keyflake keys. */
export function withKeys<Options extends Partial<DataSourceOptions>>(
  options: Options,
  keyOptions: KeyOptions = {},
): Options {
  return { ...options, [OPTIONS]: keyOptions };
}

// TypeORM has no hook between reading entities and using them, and its subscribers can be switched
// off for a call. So these methods are wrapped, and pass straight through for entities without keys.
if (!hooked.has(DataSource)) {
  hooked.add(DataSource);
  hookRelations();

  wrapMethod<DataSource>(DataSource.prototype, 'buildMetadatas', async (dataSource, _, build) => {
    await build();
    setUp(dataSource);
  });

  wrapMethod<DataSource>(DataSource.prototype, 'destroy', async (dataSource, _, destroy) => {
    await closeKeyrings(dataSource);
    return destroy();
  });

  wrapMethod<InsertBuilder, [], Promise<InsertResult>>(
    InsertQueryBuilder.prototype,
    'execute',
    (builder, _, execute) => {
      const alias = builder.expressionMap.mainAlias;
      const entity = alias?.hasMetadata && entities.get(alias.metadata);
      return entity ? insertWithKeys(builder, entity, execute) : execute();
    },
  );
}

function setUp(dataSource: DataSource): void {
  const columns = new Set(dataSource.entityMetadatas.flatMap((metadata) => metadata.columns));
  const definitions = new Map<ColumnMetadata, KeyDefinition>();
  for (const column of columns) {
    const definition = definitionOf(column);
    if (definition) definitions.set(column, definition);
  }
  const [first] = definitions.keys();
  if (!first) return;

  const dialect = dialectOf(dataSource);
  const options: KeyOptions | undefined = Object(dataSource.options)[OPTIONS];
  if (!options) {
    throw new KeyflakeError(
      'NOT_SET_UP',
      `${first.entityMetadata.name}.${first.propertyPath} is a keyflake key, but its data source is not set up for keys. Wrap the options: new DataSource(withKeys({ … })), with withKeys from "keyflake/typeorm".`,
    );
  }
  if (dialect === 'sqlite' && dataSource.isInitialized)
    readIntegersExactly(Object(dataSource.driver).databaseConnection);

  for (const column of columns) {
    let origin: ColumnMetadata | undefined = column;
    for (let hops = 0; origin && !definitions.has(origin) && hops < columns.size; hops++)
      origin = origin.referencedColumn;
    const definition = origin && definitions.get(origin);
    if (definition) mapColumn(column, definition, dialect);
  }

  const keyring = keyringOf({ owner: dataSource, openStore: async () => storeOf(dataSource) }, options);
  const keyed = new Map<ColumnMetadata, KeyedColumn>();
  for (const [column, definition] of definitions) {
    const { tableName, schema, database } = column.entityMetadata;
    const name = `${tableName}.${column.databaseName}`;
    const place = { postgres: schema, mysql: database, sqlite: undefined }[dialect];
    keyed.set(column, { column, definition, spec: definition.spec, name, schema: place });
  }
  warnOfSharedTables([...keyed.values()], homeOf(dataSource), options);
  if (dialect !== 'sqlite') prepareTransactions(dataSource, keyring, [...keyed.values()]);
  for (const metadata of dataSource.entityMetadatas) {
    // In single-table inheritance a parent also lists the columns of its children.
    const own = metadata.columns.filter(
      (column) => !metadata.childEntityMetadatas.some(({ target }) => target === column.target),
    );
    const keys = own.flatMap((column) => keyed.get(column) ?? []);
    if (keys.length > 0) entities.set(metadata, { dataSource, dialect, metadata, keyring, keys });
  }
}
