// MySQL has no counter outside transactions, so the sequence is shared out among lanes, each a row that one writer
// at a time raises to the clock. Every statement here is a single one, and needs no DELIMITER.
import { createHash } from 'node:crypto';
import { finalTick, layoutSignature, type SnowflakeLayout } from '../../../src/snowflake/layout.js';
import { quote } from '../dialects/index.js';
import { mysqlAssertion as assertion, mysqlLiteral as literal, MYSQL } from '../dialects/mysql.js';
import { LANES, LEASES } from '../schema.js';
import { storeSchema } from '../store-schema.js';
import { freeWorkerId, NEVER, OWNER, QUARANTINE_MS, type WorkerRequest } from './worker.js';

const MAX_LANE_BITS = 6;
const NOW_MICROS = "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6))";
const name = (...path: (string | undefined)[]) => quote('mysql', ...path);

/** Takes a worker id for the triggers. If it stops, running it again finishes it. */
export function mysqlWorker(request: WorkerRequest): string[] {
  const namespace = `CAST(${literal(request.namespace)} AS BINARY)`;
  const ofNamespace = `${LEASES} WHERE namespace = ${namespace}`;
  const own = `${ofNamespace} AND worker_id = @keyflake_worker`;
  const highest =
    "(1 << SUBSTRING_INDEX(SUBSTRING_INDEX(SUBSTRING_INDEX(@keyflake_layout, 'w', -1), '.', 1), '/', 1)) - 1";
  const lanes = Array.from({ length: 2 ** MAX_LANE_BITS }, (_, lane) => `SELECT ${lane}`).join(' UNION ');
  const sinceLoss = `(SELECT JSON_EXTRACT(token, '$.since') + ${QUARANTINE_MS} FROM ${LEASES} WHERE namespace = ' ' AND worker_id = 0)`;
  return [
    ...storeSchema('mysql'),
    `CREATE TABLE IF NOT EXISTS ${LANES} (
  lane INTEGER NOT NULL PRIMARY KEY,
  last_step BIGINT NOT NULL,
  not_before BIGINT NOT NULL,
  namespace ${MYSQL.nameType} NOT NULL,
  worker_id INTEGER NOT NULL,
  layout VARCHAR(255) NOT NULL
)${MYSQL.tableOptions}`,
    ...assertion(
      `NOT EXISTS (SELECT 1 FROM ${LANES} WHERE namespace <> ${namespace})`,
      'the triggers already serve another namespace. Remove them first.',
    ),
    `SET @keyflake_layout = COALESCE((SELECT MIN(layout) FROM ${ofNamespace}), ${literal(request.layout)})`,
    `INSERT IGNORE INTO ${LEASES} VALUES (${namespace}, 0, 0, '', '', @keyflake_layout)`,
    ...assertion(
      `NOT EXISTS (SELECT 1 FROM ${ofNamespace} AND layout <> ${request.isLayoutChosen ? literal(request.layout) : 'CAST(@keyflake_layout AS BINARY)'})`,
      'the namespace holds ids of another layout. Leave out --layout and write this again.',
    ),
    `SET @keyflake_worker = COALESCE((SELECT MIN(worker_id) FROM ${ofNamespace} AND reserved_until = ${NEVER}),
  (${freeWorkerId(MYSQL, LEASES, namespace, `CAST(${highest} AS SIGNED)`, request.workerId)}))`,
    ...assertion('@keyflake_worker IS NOT NULL', 'no such worker id is free. Try again when one is.'),
    `INSERT IGNORE INTO ${LEASES} VALUES (${namespace}, @keyflake_worker, 0, '', '', @keyflake_layout)`,
    `SET @keyflake_token = UUID()`,
    `UPDATE ${LEASES} SET reserved_until = ${NEVER}, token = @keyflake_token, owner = '${OWNER}'
  WHERE namespace = ${namespace} AND worker_id = @keyflake_worker AND reserved_until <= ${MYSQL.now}`,
    ...assertion(
      `(SELECT reserved_until FROM ${own}) = ${NEVER}`,
      'a process took the worker id first. Run this again.',
    ),
    `SET @keyflake_from = GREATEST(${MYSQL.now}, COALESCE(${sinceLoss}, 0))`,
    `INSERT IGNORE INTO ${LANES} SELECT lanes.*, 0, @keyflake_from, ${namespace}, @keyflake_worker, @keyflake_layout
  FROM (${lanes}) AS lanes`,
    `UPDATE ${LANES} SET worker_id = @keyflake_worker, not_before = @keyflake_from WHERE worker_id <> @keyflake_worker`,
  ];
}

export interface KeyedColumn {
  schema?: string;
  table: string;
  column: string;
  type: string;
  /** The script is sent as one batch, and not a statement at a time. */
  isInBatch?: boolean;
}

/** The first raises a lane, and the second reads it. */
export function triggerNames({ table }: Pick<KeyedColumn, 'table'>): [string, string] {
  const short = table.length > 50 ? createHash('sha256').update(table).digest('hex').slice(0, 32) : table;
  return [`keyflake_${short}_step`, `keyflake_${short}_key`];
}

function trigger(target: KeyedColumn, which: 0 | 1, body: string): string {
  const own = name(target.schema, triggerNames(target)[which]);
  const head = `CREATE TRIGGER IF NOT EXISTS ${own} BEFORE INSERT ON ${name(target.schema, target.table)} FOR EACH ROW`;
  return `${head}\n  ${target.isInBatch ? `BEGIN ${body}; END` : body}`;
}

/** In a batch, MySQL stores a bare body with its semicolon, and a dump that has such a trigger cannot be restored. */
export const TRIGGERS_CAN_BE_DUMPED = assertion(
  `NOT EXISTS (SELECT 1 FROM information_schema.TRIGGERS
    WHERE TRIGGER_SCHEMA = DATABASE() AND LEFT(TRIGGER_NAME, 9) = 'keyflake_' AND RIGHT(ACTION_STATEMENT, 1) = CHAR(59))`,
  'a trigger that is made in a batch breaks mysqldump. Run --no-default and then this file with the mysql client.',
);

export function snowflakeTriggers(target: KeyedColumn, layout: SnowflakeLayout): string[] {
  const { epoch, tickMs, workerBits, sequenceBits, workerLast, stripeBits = 0 } = layout;
  const laneBits = Math.min(MAX_LANE_BITS, sequenceBits >> 1);
  const stepBits = sequenceBits - laneBits;
  const key = `NEW.${name(target.column)}`;
  // A row that brings its key matches no lane, and takes no lock.
  const ownLane = `lane = CONNECTION_ID() % ${2 ** laneBits} AND COALESCE(${key}, 0) = 0`;
  // The clock's fraction of a tick counts too, so that an id which was rolled back does not come again.
  const clock = `(${NOW_MICROS} - ${BigInt(epoch) * 1000n}) * CAST(${2 ** stepBits} AS DECIMAL(30)) DIV ${tickMs * 1000}`;
  const earliest = `((not_before - ${epoch}) DIV ${tickMs} + 1) * ${2 ** stepBits}`;
  const tick = `(last_step >> ${stepBits})`;
  const sequence = `((lane << ${stepBits}) | (last_step & ${2 ** stepBits - 1}))`;
  const id = [
    `((${tick} >> ${stripeBits}) << ${workerBits + stripeBits + sequenceBits})`,
    `(worker_id << ${workerLast ? 0 : stripeBits + sequenceBits})`,
    `((${tick} & ${2 ** stripeBits - 1}) << ${sequenceBits})`,
    `(${sequence} << ${workerLast ? workerBits : 0})`,
  ].join(' | ');
  // Without a lane of this layout the key is null, and the insert fails.
  const isSound = `layout = '${layoutSignature(layout)}' AND ${tick} <= ${finalTick(layout)}`;
  return [
    trigger(
      target,
      0,
      `UPDATE ${LANES} SET last_step = GREATEST(last_step + 1, ${clock}, ${earliest})\n  WHERE ${ownLane}`,
    ),
    trigger(
      target,
      1,
      `SET ${key} = COALESCE(NULLIF(${key}, 0), (SELECT ${id}\n  FROM ${LANES} WHERE ${ownLane} AND ${isSound}))`,
    ),
  ];
}

export function uuidTrigger(target: KeyedColumn): string[] {
  const key = `NEW.${name(target.column)}`;
  const random = (digits: number) => `LEFT(HEX(RANDOM_BYTES(8)), ${digits})`;
  const hex = `CONCAT(LPAD(HEX(${MYSQL.now}), 12, '0'), '7', ${random(3)}, HEX(8 + ORD(RANDOM_BYTES(1)) % 4), ${random(15)})`;
  const isBinary = target.type.includes('binary');
  const text = [9, 14, 19, 24].reduce((inner, at) => `INSERT(${inner}, ${at}, 0, '-')`, `LOWER(${hex})`);
  // For a missing value, the trigger sees null, nothing or zeros.
  const isGiven = `${isBinary ? `HEX(${key})` : `CONCAT(${key})`} REGEXP '[^0-]'`;
  return [trigger(target, 1, `SET ${key} = IF(${isGiven}, ${key}, ${isBinary ? `UNHEX(${hex})` : text})`)];
}

/** The reader goes first: alone, it would give one id to every row. */
export const dropTriggers = (target: KeyedColumn) =>
  triggerNames(target)
    .toReversed()
    .map((each) => `DROP TRIGGER IF EXISTS ${name(target.schema, each)}`);

/** The worker id is given back from the last tick of any lane on. */
export function mysqlRemoval(): string[] {
  const number = (from: string, to: string) =>
    `CAST(SUBSTRING_INDEX(SUBSTRING_INDEX(SUBSTRING_INDEX(layout, '${from}', -1), '${to}', 1), '.', 1) AS SIGNED)`;
  const sequenceBits = number('.s', '/');
  const lastTick = `(last_step >> (${sequenceBits} - LEAST(${MAX_LANE_BITS}, ${sequenceBits} >> 1)))`;
  return [
    ...assertion(
      `NOT EXISTS (SELECT 1 FROM information_schema.TRIGGERS WHERE TRIGGER_SCHEMA = DATABASE() AND ACTION_STATEMENT LIKE '%${LANES}%')`,
      'a table still has its triggers. Run keyflake migrate with --no-default first.',
    ),
    `SET @keyflake_until = (SELECT MAX(GREATEST(not_before, ${number('@', '@')} + ${number('/', 'ms')} * CAST(${lastTick} AS SIGNED))) FROM ${LANES})`,
    `UPDATE ${LEASES} SET owner = '', reserved_until = GREATEST(COALESCE(@keyflake_until, 0), ${MYSQL.now}) + 60000
  WHERE reserved_until = ${NEVER}`,
    `DROP TABLE ${LANES}`,
  ];
}
