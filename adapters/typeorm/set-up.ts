import type { DataSource } from 'typeorm';
import {
  bindIntegersExactly,
  type KeyField,
  KeyflakeError,
  onceFor,
  readIntegersExactly,
  wrapMethod,
} from '../kit/index.js';
import { mapColumn } from './column-mapping.js';
import { checkDriver, dialectOf, hasStore } from './database.js';
import { definitionOf } from './definition.js';
import { guardKeyColumns } from './drop-guard.js';
import { keysFor } from './host.js';
import { convertGeneratedValues } from './increments.js';
import { refuseOverriddenKeys } from './inheritance.js';
import { type ColumnMetadata, sqliteHandleOf } from './internals.js';
import { KeyColumn } from './key-column.js';
import { compareIdsInAnyCase } from './letter-case.js';
import { resolveMarks } from './marks.js';
import { originsOf, selectedByViews } from './origins.js';
import { scrubQueryErrors } from './public-errors.js';
import { type KeyedSource, sources, tables } from './registry.js';
import { watchTransactions } from './transactions.js';
import { keyOptionsOf } from './with-keys.js';

/** Runs once the entities are read, and before anything uses them. */
export function setUp(dataSource: DataSource): void {
  refuseOverriddenKeys(dataSource);
  const columns = new Set(dataSource.entityMetadatas.flatMap((metadata) => metadata.columns));
  const keys = new Map<ColumnMetadata, KeyColumn>();
  for (const column of columns) {
    const definition = definitionOf(column);
    if (!definition) continue;
    let field: KeyField | undefined;
    const fieldOf = () => {
      field ??= keysFor(dataSource).entity(column.entityMetadata).property(column.propertyPath)?.key;
      return field as KeyField;
    };
    keys.set(
      column,
      new KeyColumn(column, definition, hasStore(dataSource) ? dialectOf(dataSource) : undefined, fieldOf),
    );
  }
  const [first] = keys.values();
  if (!first) return;

  const options = keyOptionsOf(dataSource);
  if (!options) throw notSetUp(first);
  checkDriver(dataSource, [...keys.values()]);
  if (dataSource.options.type === 'better-sqlite3' && dataSource.isInitialized)
    readIntegersExactly(sqliteHandleOf(dataSource));
  if (hasStore(dataSource) && dialectOf(dataSource) === 'mysql') bindExactly(dataSource);
  const [dialect, origins] = [dialectOf(dataSource), originsOf(dataSource, keys, options)];
  for (const [column, key] of origins) mapColumn(column, key, hasStore(dataSource) ? dialect : undefined);
  for (const key of keys.values()) if (key.spec.inDatabase) declareDefault(key, dataSource);

  const publicKeys = [...keys.values()].filter(({ publicIds }) => publicIds);
  const source = { dataSource, dialect, options, origins, publicKeys };
  sources.set(dataSource, source);
  for (const metadata of dataSource.entityMetadatas) {
    // In single-table inheritance a parent also lists the columns of its children.
    const own = metadata.columns.filter(
      (column) => !metadata.childEntityMetadatas.some(({ target }) => target === column.target),
    );
    tables.set(metadata, { ...source, metadata, keys: own.flatMap((column) => keys.get(column) ?? []) });
  }
  for (const [column, key] of publicKeys.length > 0 ? selectedByViews(source) : []) {
    origins.set(column, key);
    mapColumn(column, key, dialect);
  }
  keysFor(dataSource).checkPublicIds();

  watchTransactions(dataSource);
  const hasLetterCase = [...keys.values()].some(({ lookUpSpelling }) => lookUpSpelling);
  if (hasLetterCase) compareIdsInAnyCase();
  if (hasLetterCase || publicKeys.length > 0) resolveMarks(dataSource);
  if (publicKeys.length > 0) scrubQueryErrors(dataSource);
  if ([...keys.values()].some(({ spec }) => spec.isExisting || spec.isPublic))
    convertGeneratedValues(dataSource);
  // On SQLite it copies the rows to a new table.
  if (dialect !== 'sqlite') guardKeyColumns(dataSource, () => sources.get(dataSource) as KeyedSource);
}

/** On each connection, since with replicas there is no one pool. */
function bindExactly({ driver }: DataSource): void {
  onceFor(driver, 'typeorm-exact-parameters', () => {
    for (const name of ['obtainMasterConnection', 'obtainSlaveConnection'])
      wrapMethod<unknown, [], Promise<object>>(driver, name, async (_, args, obtain) => {
        const connection = await obtain(...args);
        bindIntegersExactly(connection);
        return connection;
      });
  });
}

/** As `keyflake migrate --default` leaves the column. On MySQL a trigger makes the key, and there is nothing to declare. */
function declareDefault({ column, spec }: KeyColumn, { options }: DataSource): void {
  if (options.type === 'postgres') column.default = () => `keyflake_${spec.kind}()`;
  if (options.type === 'mariadb' && spec.kind === 'snowflake') column.default = 0;
}

function notSetUp({ label }: KeyColumn): KeyflakeError {
  return new KeyflakeError(
    'NOT_SET_UP',
    `${label} is a keyflake key, but its data source is not set up for keys. Wrap the options: new DataSource(withKeys({ … })), with withKeys from "keyflake/typeorm".`,
  );
}
