// The exports of keyflake/stores.
export type {
  CounterAdvance,
  KeyStore,
  LeaseRow,
  StoreCall,
  StoreRecovery,
} from '../../src/store/key-store.js';
export { memoryStore } from '../../src/store/memory.js';
export { type D1Binding, d1Store } from './d1.js';
export type { SqlDialect } from './dialects/dialect.js';
export { type LibsqlClient, libsqlStore } from './libsql.js';
export { type MariadbPool, mariadbStore } from './mariadb.js';
export { type MongoDatabase, mongoStore } from './mongodb.js';
export { mysqlStore } from './mysql.js';
export type { MysqlPool } from './mysql-connection.js';
export type { SqlConnection, SqlResult } from './own-connection.js';
export { type PgliteDatabase, pgliteStore } from './pglite.js';
export { type PostgresPool, postgresStore } from './postgres.js';
export { type PostgresJsClient, postgresJsStore } from './postgres-js.js';
export { type PrismaDriverAdapter, prismaAdapterStore } from './prisma-adapter.js';
export { type SqlStoreOptions, sqlStore } from './sql-store.js';
export {
  type BunSqliteDatabase,
  type NodeSqliteDatabase,
  type SqliteDatabase,
  type SqliteStoreOptions,
  sqliteStore,
} from './sqlite.js';
export { storeSchema } from './store-schema.js';
