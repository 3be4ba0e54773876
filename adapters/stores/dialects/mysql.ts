// The SQL of MySQL and MariaDB.
import { detailsOf } from '../../../src/errors.js';
import { type Dialect, LOCK_WAIT_SECONDS, type SqlFailure } from './dialect.js';
import { MYSQL_IDENTITY } from './mysql-identity.js';

const FAILURES: Record<number, SqlFailure> = {
  1044: 'denied',
  // A Galera node that has lost touch with the others.
  1047: 'read-only',
  1062: 'duplicate',
  1105: 'unsupported',
  1109: 'unsupported',
  1142: 'denied',
  1143: 'denied',
  1146: 'missing-table',
  // This and 3101: a cluster has certified another node's write in place of this one.
  1180: 'contention',
  1193: 'unsupported',
  1205: 'contention',
  1213: 'contention',
  1227: 'denied',
  1235: 'unsupported',
  1290: 'read-only',
  1305: 'unsupported',
  1412: 'contention',
  1792: 'read-only',
  1836: 'read-only',
  3101: 'contention',
};

/**
 * Run on each new connection, since MySQL cannot set these for one statement.
 * A server-wide autocommit=0 would leave every grant uncommitted.
 */
export const MYSQL_SESSION = `SET autocommit = 1, innodb_lock_wait_timeout = ${LOCK_WAIT_SECONDS}, lock_wait_timeout = ${LOCK_WAIT_SECONDS}, NAMES 'utf8mb4'`;

export const mysqlLiteral = (text: string) => `'${text.replace(/['\\]/g, '$&$&')}'`;

/** Saves the round trip of preparing a statement. Written in hex, a value can escape under no SQL mode or character set. */
export function withMysqlValues(sql: string, values: string[]): string {
  const left = [...values];
  return sql.replace(/`[^`]*`|'[^']*'|\?/g, (match) =>
    match === '?' ? `_utf8mb4 X'${Buffer.from(left.shift() ?? '').toString('hex')}'` : match,
  );
}

/** Stops a script unless the condition holds. Only a stored program may SIGNAL, so the problem is given as a bad setting. */
export const mysqlAssertion = (condition: string, problem: string) => [
  `SELECT ${condition} INTO @keyflake_holds`,
  `SET sql_mode = IF(@keyflake_holds, @@sql_mode, ${mysqlLiteral(`keyflake: ${problem.replaceAll(',', ';')}`)})`,
];

/** Runs a statement only if the condition holds, with no stored program. */
export const runIf = (condition: string, statement: string) => [
  `SET @keyflake = IF(${condition},\n  ${mysqlLiteral(statement)}, 'DO 0')`,
  'PREPARE keyflake FROM @keyflake',
  'EXECUTE keyflake',
];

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
  identity: MYSQL_IDENTITY,
  concat: (texts) => `CONCAT(${texts.join(', ')})`,
  advance: (table, value, where) =>
    `UPDATE ${table} SET last_ticket = LAST_INSERT_ID(${value}) WHERE ${where}`,
  withPlaceholders: (sql) => sql,
  classify(error) {
    const { errno, message = '' } = detailsOf(error);
    // PlanetScale's refusal of CREATE TABLE has no number of its own.
    return /DDL is disabled/i.test(message) ? 'denied' : FAILURES[Number(errno)];
  },
};
