import type { DataSource, EntityMetadata } from 'typeorm';
import { KeyflakeError, type KeyOptions, Keyring, onceFor, readIntegersExactly } from '../kit/index.js';
import type { SqlDialect } from '../stores/index.js';
import { mapColumn } from './column-mapping.js';
import { checkDriver, dialectOf, hasStore, homeOf, storeOf } from './database.js';
import { definitionOf } from './definition.js';
import { guardKeyColumns } from './drop-guard.js';
import { type ColumnMetadata, sqliteHandleOf } from './internals.js';
import { KeyColumnField } from './key-column.js';
import { prepareTransactions } from './transactions.js';

export const OPTIONS = Symbol.for('keyflake.typeorm.options.2');

/** The keys of a data source that has any. */
export interface KeyedSource {
  dataSource: DataSource;
  dialect: SqlDialect;
  keyring: Keyring;
  /** For each key column and each column that points to one, the key. */
  origins: Map<ColumnMetadata, KeyColumnField>;
}

export interface KeyedTable extends KeyedSource {
  metadata: EntityMetadata;
  /** The columns that get keys in a new row. */
  keys: KeyColumnField[];
}

export const { sources, tables } = onceFor(globalThis, 'typeorm-registry', () => ({
  sources: new WeakMap<DataSource, KeyedSource>(),
  tables: new WeakMap<EntityMetadata, KeyedTable>(),
}));

/** Runs once the entities are read, and before anything uses them. */
export function setUp(dataSource: DataSource): void {
  const columns = new Set(dataSource.entityMetadatas.flatMap((metadata) => metadata.columns));
  const defined = [...columns].flatMap((column) => {
    const definition = definitionOf(column);
    return definition ? { column, definition } : [];
  });
  if (!defined[0]) return;

  const dialect = dialectOf(dataSource);
  const options = optionsOf(dataSource, defined[0].column);
  if (dataSource.options.type === 'better-sqlite3' && dataSource.isInitialized)
    readIntegersExactly(sqliteHandleOf(dataSource));
  const fields = new Map(
    defined.map(({ column, definition }) => [column, new KeyColumnField(column, definition, dialect)]),
  );
  checkDriver(dataSource, [...fields.values()]);
  const origins = originsOf(columns, fields);
  for (const [column, field] of origins) mapColumn(column, field, hasStore(dataSource) ? dialect : undefined);

  const openStore = async () => storeOf(dataSource);
  const keyring = new Keyring(
    [...fields.values()],
    { owner: dataSource, home: homeOf(dataSource), openStore },
    options,
  );
  const source = { dataSource, dialect, keyring, origins };
  sources.set(dataSource, source);
  prepareTransactions(source);
  // On SQLite it copies the rows to a new table.
  if (dialect !== 'sqlite') guardKeyColumns(dataSource, () => sources.get(dataSource) as KeyedSource);
  for (const metadata of dataSource.entityMetadatas) {
    // In single-table inheritance a parent also lists the columns of its children.
    const own = metadata.columns.filter(
      (column) => !metadata.childEntityMetadatas.some(({ target }) => target === column.target),
    );
    tables.set(metadata, { ...source, metadata, keys: own.flatMap((column) => fields.get(column) ?? []) });
  }
}

function optionsOf(dataSource: DataSource, key: ColumnMetadata): KeyOptions {
  const options = (dataSource.options as { [OPTIONS]?: () => KeyOptions })[OPTIONS]?.();
  if (options) return options;
  throw new KeyflakeError(
    'NOT_SET_UP',
    `${key.entityMetadata.name}.${key.propertyPath} is a keyflake key, but its data source is not set up for keys. Wrap the options: new DataSource(withKeys({ … })), with withKeys from "keyflake/typeorm".`,
  );
}

function originsOf(columns: Set<ColumnMetadata>, fields: Map<ColumnMetadata, KeyColumnField>) {
  const origins = new Map<ColumnMetadata, KeyColumnField>();
  for (const column of columns) {
    let origin: ColumnMetadata | undefined = column;
    for (let hops = 0; origin && !fields.has(origin) && hops < columns.size; hops++)
      origin = origin.referencedColumn;
    const field = origin && fields.get(origin);
    if (field) origins.set(column, field);
  }
  return origins;
}
