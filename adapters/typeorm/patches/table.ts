// All that keyflake patches in TypeORM. A wrapped method passes straight through for an entity with no keys.
import * as typeorm from 'typeorm';
import { DriverUtils } from 'typeorm/driver/DriverUtils.js';
import { ColumnMetadata } from 'typeorm/metadata/ColumnMetadata.js';
import { SubjectExecutor } from 'typeorm/persistence/SubjectExecutor.js';
import { RelationIdLoader } from 'typeorm/query-builder/RelationIdLoader.js';
import { RelationLoader } from 'typeorm/query-builder/RelationLoader.js';
import { SoftDeleteQueryBuilder } from 'typeorm/query-builder/SoftDeleteQueryBuilder.js';
import { RawSqlResultsToEntityTransformer } from 'typeorm/query-builder/transformer/RawSqlResultsToEntityTransformer.js';
import { RdbmsSchemaBuilder } from 'typeorm/schema-builder/RdbmsSchemaBuilder.js';
import { Broadcaster } from 'typeorm/subscriber/Broadcaster.js';
import { OrmUtils } from 'typeorm/util/OrmUtils.js';
import { type PartOf, PatchTable } from '../../patching/patch-table.js';

const SKIPS_TRANSFORMER = 'typeorm/typeorm#10365';
const DROPS_COLUMN = 'typeorm/typeorm#6457';
const SENDS_OR_RETURNS = 'It may send an insert in a `WITH`, and `RETURNING` passes no transformer.';

export const PATCHES = new PatchTable('TypeORM 0.3.20 to 1.x', [
  {
    owner: 'DataSource',
    parts: ['buildMetadatas'],
    reason: 'There is no hook between reading the entities and using them.',
  },
  { owner: 'DataSource', parts: ['destroy', 'dropDatabase'], reason: 'The lease is given back first.' },
  { owner: 'DataSource', parts: ['synchronize'], reason: 'Its transactions need no lease.' },
  {
    owner: 'InsertQueryBuilder',
    parts: ['execute'],
    reason: 'Every insert ends here, and listeners miss most of them.',
    upstream: 'typeorm/typeorm#5872',
  },
  {
    owner: 'InsertQueryBuilder',
    parts: ['getQuery'],
    reason: 'An upsert on MySQL that may set nothing else must say `id = id`.',
  },
  {
    owner: 'SubjectExecutor',
    parts: ['execute', 'recompute'],
    reason: '`early` keys are set before `save` calls its listeners.',
  },
  { owner: 'QueryBuilder', parts: ['execute'], reason: 'It may send an insert in a `WITH`.' },
  { owner: 'UpdateQueryBuilder', parts: ['execute'], reason: SENDS_OR_RETURNS },
  { owner: 'DeleteQueryBuilder', parts: ['execute'], reason: SENDS_OR_RETURNS },
  { owner: 'SoftDeleteQueryBuilder', parts: ['execute'], reason: '`RETURNING` passes no transformer.' },
  {
    owner: 'QueryBuilder',
    parts: ['getParameters'],
    reason: 'A parameter in a condition of text passes no transformer.',
    upstream: 'typeorm/typeorm#1990',
  },
  {
    owner: 'SelectQueryBuilder',
    parts: ['loadRawResults', 'getRawMany', 'stream'],
    reason: 'Raw rows pass no transformer, and a select may send an insert in a `WITH`.',
  },
  {
    owner: 'SelectQueryBuilder',
    parts: ['executeEntitiesAndRawResults'],
    reason: 'It puts raw keys into queries of its own, for pages and relations.',
  },
  { owner: 'SelectQueryBuilder', parts: ['getOneOrFail'], reason: 'Its error quotes the parameters.' },
  {
    owner: 'RelationQueryBuilder',
    parts: ['set', 'add', 'remove'],
    reason: 'They skip the transformer.',
    upstream: SKIPS_TRANSFORMER,
  },
  {
    owner: 'RelationIdLoader',
    parts: ['load'],
    reason: 'It skips the transformer.',
    upstream: SKIPS_TRANSFORMER,
  },
  {
    owner: 'RelationLoader',
    parts: ['load'],
    reason: 'It puts raw keys into queries of its own.',
    upstream: 'typeorm/typeorm#8690',
  },
  {
    owner: 'ResultTransformer',
    parts: ['transform'],
    reason: "A column's public ids are made in one call into the cipher.",
  },
  {
    owner: 'ResultTransformer',
    parts: ['hashEntityIds', 'extractEntityPrimaryIds'],
    reason: 'It puts ids into JSON, which has no bigint.',
  },
  {
    owner: 'Broadcaster',
    parts: ['broadcast'],
    reason: "A listener is the user's code, and may not use raw keys.",
  },
  {
    owner: 'EntityManager',
    parts: ['minimum', 'maximum', 'sum', 'average'],
    reason: 'They round a key to a number.',
  },
  {
    owner: 'FindOperator',
    parts: ['transformValue'],
    reason: 'It changes its operand, so a second use would fail.',
    upstream: 'typeorm/typeorm#10092',
  },
  {
    owner: 'ColumnMetadata',
    parts: ['getEntityValue', 'getEntityValueMap', 'compareEntityValue'],
    reason: '`save` must take `"5"` and `5n` for one row.',
  },
  { owner: 'OrmUtils', parts: ['compareIds'], reason: '`save` must recognise a key in another letter case.' },
  {
    owner: 'DriverUtils',
    parts: ['buildAlias'],
    reason: 'It names the columns of raw rows.',
    isUnchanged: true,
  },
  {
    owner: 'SchemaBuilder',
    parts: ['log', 'build', 'executeSchemaSyncOperationsInProperOrder'],
    reason: "A change of type drops a key's column, with its ids.",
    upstream: DROPS_COLUMN,
  },
  {
    owner: 'Driver',
    parts: ['createSchemaBuilder', 'createQueryRunner'],
    reason: 'What they make is patched.',
  },
  {
    owner: 'Driver',
    parts: ['createGeneratedMap'],
    reason: 'It works out an auto-increment key as a number, past the transformer.',
  },
  {
    owner: 'Driver',
    parts: ['escapeQueryWithParameters'],
    reason: 'A transformer can give only a value, and some keys need SQL.',
  },
  {
    owner: 'Driver',
    parts: ['obtainMasterConnection', 'obtainSlaveConnection'],
    reason: 'An old mysql2 puts a bigint in quotes.',
  },
  {
    owner: 'Driver',
    parts: ['databaseConnection', 'master', 'createConnectionOptions'],
    reason: 'The store connects as the driver does.',
    isUnchanged: true,
    onlyIn: 'SQLite, PostgreSQL and MySQL, in that order',
  },
  { owner: 'QueryRunner', parts: ['query'], reason: 'Its errors quote raw keys.' },
  {
    owner: 'QueryRunner',
    parts: ['dropColumn'],
    reason: 'It tells which columns a change would drop.',
    upstream: DROPS_COLUMN,
  },
  {
    owner: 'QueryRunner',
    parts: ['transactionDepth'],
    reason: 'It tells a transaction from a savepoint.',
    isUnchanged: true,
  },
  { owner: 'Stream', parts: ['push'], reason: 'Streamed rows pass no transformer.', isCheckedAtUse: true },
]);

/** The owners that all data sources share. */
export const CLASSES = {
  Broadcaster: Broadcaster.prototype,
  ColumnMetadata: ColumnMetadata.prototype,
  DataSource: typeorm.DataSource.prototype,
  DeleteQueryBuilder: typeorm.DeleteQueryBuilder.prototype,
  DriverUtils,
  EntityManager: typeorm.EntityManager.prototype,
  FindOperator: typeorm.FindOperator.prototype,
  InsertQueryBuilder: typeorm.InsertQueryBuilder.prototype,
  OrmUtils,
  QueryBuilder: typeorm.QueryBuilder.prototype,
  RelationIdLoader: RelationIdLoader.prototype,
  RelationLoader: RelationLoader.prototype,
  RelationQueryBuilder: typeorm.RelationQueryBuilder.prototype,
  ResultTransformer: RawSqlResultsToEntityTransformer.prototype,
  SchemaBuilder: RdbmsSchemaBuilder.prototype,
  SelectQueryBuilder: typeorm.SelectQueryBuilder.prototype,
  SoftDeleteQueryBuilder: SoftDeleteQueryBuilder.prototype,
  SubjectExecutor: SubjectExecutor.prototype,
  UpdateQueryBuilder: typeorm.UpdateQueryBuilder.prototype,
};

const CONNECTIONS: Record<string, PartOf<typeof PATCHES>[]> = {
  'better-sqlite3': ['Driver.databaseConnection'],
  postgres: ['Driver.master'],
  mysql: ['Driver.createConnectionOptions'],
  mariadb: ['Driver.createConnectionOptions'],
};

/** Checks the owners that one data source has. A query runner connects to nothing until it is used. */
export function checkDriverParts({ driver, options, isInitialized }: typeorm.DataSource): void {
  PATCHES.check({ Driver: driver }, isInitialized ? CONNECTIONS[options.type] : []);
  PATCHES.check({ QueryRunner: driver.createQueryRunner('master') });
}
