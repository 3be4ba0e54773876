// What set-up has found of each data source and entity, for the patches to look up.
import type { DataSource, EntityMetadata, QueryRunner } from 'typeorm';
import { type KeyOptions, type Keys, releaseWide } from '../kit/index.js';
import type { SqlDialect } from '../stores/index.js';
import type { ColumnCodec } from './declare/column-codec.js';
import type { Builder, ColumnMetadata } from './patches/internals.js';

/** The keys of a data source that has any. */
export interface KeyedSource {
  dataSource: DataSource;
  dialect: SqlDialect;
  options: KeyOptions;
  /** For each key column and each column that points to one, the key. */
  origins: Map<ColumnMetadata, ColumnCodec>;
  /** Those with `as: "public"`. */
  publicKeys: ColumnCodec[];
}

export interface KeyedTable extends KeyedSource {
  metadata: EntityMetadata;
  /** Its own keys, also one that the database numbers. */
  keys: ColumnCodec[];
}

export const { sources, tables, keysBySource, openTransactions } = releaseWide('typeorm', () => ({
  sources: new WeakMap<DataSource, KeyedSource>(),
  tables: new WeakMap<EntityMetadata, KeyedTable>(),
  keysBySource: new WeakMap<DataSource, Keys<EntityMetadata, QueryRunner>>(),
  /** A runner says that its transaction is active until the server has answered COMMIT or ROLLBACK, which is too long. */
  openTransactions: new WeakMap<QueryRunner, object>(),
}));

export const hasPublicKeys = (metadata: EntityMetadata) => Boolean(tables.get(metadata)?.publicKeys.length);

export function tableOf({ expressionMap: { mainAlias } }: Builder): KeyedTable | undefined {
  return mainAlias?.hasMetadata ? tables.get(mainAlias.metadata) : undefined;
}
