import { detailsOf } from '../../../src/errors.js';
import { type Dialect, LOCK_WAIT_SECONDS, type SqlFailure, type TableName } from './dialect.js';

const FAILURES: Record<number, SqlFailure> = {
  1044: 'denied',
  1062: 'duplicate',
  1142: 'denied',
  1143: 'denied',
  1146: 'missing-table',
  1193: 'unsupported',
  1205: 'contention',
  1213: 'contention',
  1235: 'unsupported',
  1290: 'read-only',
  1412: 'contention',
  1792: 'read-only',
  1836: 'read-only',
};

/**
 * Run on each new connection, since MySQL cannot set these for one statement.
 * A server-wide autocommit=0 would leave every grant uncommitted.
 */
export const MYSQL_SESSION = `SET autocommit = 1, innodb_lock_wait_timeout = ${LOCK_WAIT_SECONDS}, lock_wait_timeout = ${LOCK_WAIT_SECONDS}, NAMES 'utf8mb4'`;

/** A restore makes the table anew. */
const tableIdentity = ({ bare }: TableName) =>
  `(SELECT FLOOR(UNIX_TIMESTAMP(CREATE_TIME)) FROM information_schema.TABLES
    WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = '${bare}')`;

export const MYSQL: Dialect = {
  name: 'mysql',
  title: 'MySQL',
  identifierQuote: '`',
  // Text collations ignore case or trailing spaces; bytes compare as they do elsewhere.
  nameType: 'VARBINARY(255)',
  textType: 'VARCHAR(255)',
  tableOptions: ' ENGINE=InnoDB DEFAULT CHARSET=utf8mb4',
  integerCast: 'SIGNED',
  textCast: 'CHAR',
  // UNIX_TIMESTAMP(NOW()) is an hour out when summer time ends.
  now: "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(3)) DIV 1000",
  greatest: 'GREATEST',
  skipDuplicate: '',
  lockDuplicate: 'ON DUPLICATE KEY UPDATE name = name',
  fromNothing: 'FROM DUAL',
  onPrimary: 'FOR UPDATE',
  replaysStatements: "@@log_bin AND @@binlog_format = 'STATEMENT'",
  identity: ({ leases, counters }) => ({
    // MariaDB has no uuid, and skips the first comment; MySQL skips the second.
    server: '/*!50700 @@server_uuid */ /*M! @@server_id */',
    leases: tableIdentity(leases),
    counters: tableIdentity(counters),
  }),
  concat: (texts) => `CONCAT(${texts.join(', ')})`,
  advance: (table, value, where) =>
    `UPDATE ${table} SET last_ticket = LAST_INSERT_ID(${value}) WHERE ${where}`,
  withPlaceholders: (sql) => sql,
  classify: (error) => FAILURES[Number(detailsOf(error).errno)],
};
