// Some drivers store a 64-bit key and then round it, or throw, as they read it back. A retry would store the row again.
import { KeyflakeError } from '../../../../src/errors.js';
import { largestSnowflake } from '../../../../src/snowflake/codec.js';
import type { SnowflakeLayout } from '../../../../src/snowflake/layout.js';
import { firstRow, type SqlSession } from '../../../sql/session.js';
import { DIALECTS } from '../../../stores/dialects/index.js';
import type { KeyField } from '../../declare/field.js';

/** The first integer that a JavaScript number cannot hold. */
const PROBE = 2n ** 53n + 1n;

export async function checkExactReads(
  sql: SqlSession,
  field: KeyField,
  layout: SnowflakeLayout,
): Promise<void> {
  if (largestSnowflake(layout) < PROBE) return;
  const statement = `SELECT CAST(${PROBE} AS ${DIALECTS[sql.dialect].integerCast}) AS probe`;
  let cause: unknown;
  try {
    if (`${firstRow(await sql.query(statement, []), 1)[0]}` === `${PROBE}`) return;
  } catch (error) {
    // Only SQLite's drivers throw at a large integer. Elsewhere the connection has failed.
    if (sql.dialect !== 'sqlite') throw error;
    cause = error;
  }
  throw new KeyflakeError(
    'PRECISION_LOST',
    `${field.label} takes snowflakes, and this driver cannot read a 64-bit integer. Give libsql intMode: "bigint", bun:sqlite safeIntegers: true, or mysql2 supportBigNumbers: true; on Kysely, pass the client to withKeys(). On D1, choose a text key, tickets, or lease: { layout: "safe53" }.`,
    { cause },
  );
}
