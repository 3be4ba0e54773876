// Finds a data source's keys once TypeORM has read its entities, and patches its driver.
import type { DataSource } from 'typeorm';
import {
  bindIntegersExactly,
  type KeyField,
  KeyflakeError,
  onceFor,
  readIntegersExactly,
} from '../kit/index.js';
import type { SqlDialect } from '../stores/index.js';
import { checkDriver, dialectOf, hasStore } from './database.js';
import { ColumnCodec } from './declare/column-codec.js';
import { mapColumn } from './declare/column-mapping.js';
import { specOf } from './declare/column-spec.js';
import { guardKeyColumns } from './declare/drop-guard.js';
import { refuseOverriddenKeys } from './declare/inheritance.js';
import { originsOf, selectedByViews } from './declare/origins.js';
import { keysFor } from './host.js';
import { type ColumnMetadata, sqliteHandleOf } from './patches/internals.js';
import { checkDriverParts, PATCHES } from './patches/table.js';
import { compareIdsInAnyCase } from './read/letter-case.js';
import { resolveMarks } from './read/marks.js';
import { scrubQueryErrors } from './read/public-errors.js';
import { type KeyedSource, sources, tables } from './registry.js';
import { keyOptionsOf } from './with-keys.js';
import { convertGeneratedValues } from './write/increments.js';
import { watchTransactions } from './write/transactions.js';

/** Runs once the entities are read, and before anything uses them. */
export function setUp(dataSource: DataSource): void {
  refuseOverriddenKeys(dataSource);
  const dialect = hasStore(dataSource) ? dialectOf(dataSource) : undefined;
  const keys = declaredKeys(dataSource, dialect);
  const all = [...keys.values()];
  if (!all[0]) return;

  const options = keyOptionsOf(dataSource);
  if (!options) throw notSetUp(all[0]);
  checkDriver(dataSource, all);
  checkDriverParts(dataSource);
  const origins = originsOf(dataSource, keys, options);
  for (const [column, key] of origins) mapColumn(column, key, dialect);
  for (const key of all) if (key.spec.inDatabase) declareDefault(key, dataSource);

  const publicKeys = all.filter(({ publicIds }) => publicIds);
  const source = { dataSource, dialect: dialectOf(dataSource), options, origins, publicKeys };
  register(source, keys);
  for (const [column, key] of publicKeys.length > 0 ? selectedByViews(source) : []) {
    origins.set(column, key);
    mapColumn(column, key, source.dialect);
  }
  keysFor(dataSource).checkPublicIds();
  watchTransactions(dataSource);
  patchDriver(source, all);
}

function declaredKeys(
  dataSource: DataSource,
  dialect: SqlDialect | undefined,
): Map<ColumnMetadata, ColumnCodec> {
  const keys = new Map<ColumnMetadata, ColumnCodec>();
  for (const column of new Set(dataSource.entityMetadatas.flatMap((metadata) => metadata.columns))) {
    const spec = specOf(column);
    if (!spec) continue;
    let field: KeyField | undefined;
    const fieldOf = () => {
      field ??= keysFor(dataSource).entity(column.entityMetadata).property(column.propertyPath)?.key;
      return field as KeyField;
    };
    keys.set(column, new ColumnCodec(column, spec, dialect, fieldOf));
  }
  return keys;
}

function register(source: KeyedSource, keys: Map<ColumnMetadata, ColumnCodec>): void {
  sources.set(source.dataSource, source);
  for (const metadata of source.dataSource.entityMetadatas) {
    // In single-table inheritance a parent also lists the columns of its children.
    const own = metadata.columns.filter(
      (column) => !metadata.childEntityMetadatas.some(({ target }) => target === column.target),
    );
    tables.set(metadata, { ...source, metadata, keys: own.flatMap((column) => keys.get(column) ?? []) });
  }
}

/** Puts on only the patches that these keys need. */
function patchDriver({ dataSource, dialect, publicKeys }: KeyedSource, keys: ColumnCodec[]): void {
  if (dataSource.options.type === 'better-sqlite3' && dataSource.isInitialized)
    readIntegersExactly(sqliteHandleOf(dataSource));
  if (hasStore(dataSource) && dialect === 'mysql') bindExactly(dataSource);
  const hasLetterCase = keys.some(({ lookUpLetterCase }) => lookUpLetterCase);
  if (hasLetterCase) compareIdsInAnyCase();
  if (hasLetterCase || publicKeys.length > 0) resolveMarks(dataSource);
  if (publicKeys.length > 0) scrubQueryErrors(dataSource);
  if (keys.some(({ spec }) => spec.isExisting || spec.isPublic)) convertGeneratedValues(dataSource);
  // On SQLite, TypeORM copies the rows to a new table.
  if (dialect !== 'sqlite') guardKeyColumns(dataSource, () => sources.get(dataSource) as KeyedSource);
}

/** On each connection, since with replicas there is no one pool. */
function bindExactly({ driver }: DataSource): void {
  onceFor(driver, 'typeorm-exact-parameters', () => {
    for (const name of ['obtainMasterConnection', 'obtainSlaveConnection'] as const)
      PATCHES.wrap<unknown, [], Promise<object>>(driver, `Driver.${name}`, async (_, args, obtain) => {
        const connection = await obtain(...args);
        bindIntegersExactly(connection);
        return connection;
      });
  });
}

/** As `keyflake migrate --default` leaves the column. On MySQL a trigger makes the key, and there is nothing to declare. */
function declareDefault({ column, spec }: ColumnCodec, { options }: DataSource): void {
  if (options.type === 'postgres') column.default = () => `keyflake_${spec.kind}()`;
  if (options.type === 'mariadb' && spec.kind === 'snowflake') column.default = 0;
}

function notSetUp({ label }: ColumnCodec): KeyflakeError {
  return new KeyflakeError(
    'NOT_SET_UP',
    `${label} is a keyflake key, but its data source is not set up for keys. Wrap the options: new DataSource(withKeys({ … })), with withKeys from "keyflake/typeorm".`,
  );
}
