import type { KeyStore } from '../../src/store/key-store.js';
import { type MysqlPool, mysqlConnector } from './mysql-connection.js';
import { type SqlFailure, type SqlFlavour, sqlStore } from './sql-store.js';

const FAILURES: Record<number, SqlFailure> = {
  1044: 'denied',
  1062: 'duplicate',
  1142: 'denied',
  1143: 'denied',
  1146: 'missing-table',
  1205: 'contention',
  1213: 'contention',
};

export const MYSQL: SqlFlavour = {
  dialect: 'mysql',
  // UNIX_TIMESTAMP(NOW()) is an hour out when summer time ends.
  now: "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(3)) DIV 1000",
  integer: 'CAST(? AS SIGNED)',
  greatest: 'GREATEST',
  skipDuplicate: '',
  advance: (table, value, where) =>
    `UPDATE ${table} SET last_ticket = LAST_INSERT_ID(${value}) WHERE ${where}`,
  classify: (error) => FAILURES[Object(error).errno],
};

/** For MySQL and MariaDB. Opens one connection of its own, with the pool's settings. */
export function mysqlStore(pool: MysqlPool): KeyStore {
  const { name, connect } = mysqlConnector(pool);
  return sqlStore(name, MYSQL, connect);
}
