// The bodies of the triggers that make keys on MySQL and MariaDB.
// AUTO_INCREMENT is the one counter there that no transaction holds. A row that is inserted and deleted at once takes
// a step from it, and a row that brings the clock's step raises it.
import { finalTick, layoutSignature, type SnowflakeLayout } from '../../../src/snowflake/layout.js';
import { quote } from '../dialects/index.js';
import { MYSQL } from '../dialects/mysql.js';
import { STEPS } from '../schema.js';
import { program } from './program.js';

const TAKE_STEP = `INSERT INTO ${STEPS} (taker) VALUES (CONNECTION_ID()); SET keyflake_taken = LAST_INSERT_ID();
    DELETE FROM ${STEPS} WHERE step = keyflake_taken AND taker = CONNECTION_ID();`;

/** A replica would make other keys. Under MIXED, the mention of UUID() has the statement logged as rows. */
const REFUSE_STATEMENT_LOG = `IF @@log_bin AND @@binlog_format = 'STATEMENT' AND CHAR_LENGTH(UUID()) > 0 THEN
      SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'keyflake: under binlog_format STATEMENT a replica would make other keys. Set it to ROW or MIXED.';
    END IF;`;

export function snowflakeTrigger(column: string, layout: SnowflakeLayout): string {
  const { epoch, tickMs, workerBits, sequenceBits, workerLast, stripeBits = 0 } = layout;
  return program('mysql-snowflake', {
    key: `NEW.${quote('mysql', column)}`,
    refuse_statement_log: REFUSE_STATEMENT_LOG,
    take_step: TAKE_STEP,
    now: MYSQL.now,
    layout: layoutSignature(layout),
    epoch: `(${epoch})`,
    tick_ms: tickMs,
    last_tick: finalTick(layout),
    time_shift: workerBits + stripeBits + sequenceBits,
    worker_shift: workerLast ? 0 : stripeBits + sequenceBits,
    stripe_bits: stripeBits,
    stripe_mask: 2 ** stripeBits - 1,
    sequence_bits: sequenceBits,
    sequence_mask: 2 ** sequenceBits - 1,
    sequence_shift: workerLast ? workerBits : 0,
  });
}

export function uuidTrigger(column: string, type: string): string {
  const key = `NEW.${quote('mysql', column)}`;
  const random = (digits: number) => `LEFT(HEX(RANDOM_BYTES(8)), ${digits})`;
  const hex = `CONCAT(LPAD(HEX(${MYSQL.now}), 12, '0'), '7', ${random(3)}, HEX(8 + ORD(RANDOM_BYTES(1)) % 4), ${random(15)})`;
  const isBinary = type.includes('binary');
  const text = [9, 14, 19, 24].reduce((inner, at) => `INSERT(${inner}, ${at}, 0, '-')`, `LOWER(${hex})`);
  // For a missing value, the trigger sees null, nothing or zeros.
  const isGiven = `${isBinary ? `HEX(${key})` : `CONCAT(${key})`} REGEXP '[^0-]'`;
  return `BEGIN
  IF (${isGiven}) IS NOT TRUE THEN
    ${REFUSE_STATEMENT_LOG}
    SET ${key} = ${isBinary ? `UNHEX(${hex})` : text};
  END IF;
END`;
}
