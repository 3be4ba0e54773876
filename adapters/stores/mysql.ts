// The store on mysql2.
import type { KeyStore } from '../../src/store/key-store.js';
import { type MysqlPool, mysqlConnector } from './mysql-connection.js';
import { driverStore } from './sql-store.js';

/** For MySQL and MariaDB. Opens one connection of its own, with the pool's settings. */
export function mysqlStore(pool: MysqlPool): KeyStore {
  const { name, connect, address } = mysqlConnector(pool);
  return driverStore({ dialect: 'mysql', connect, name }, { address });
}
