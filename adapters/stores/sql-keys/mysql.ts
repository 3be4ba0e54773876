// The worker id and the counter that the triggers on MySQL and MariaDB share. Every statement here is a single one.
import { mysqlAssertion as assertion, mysqlLiteral as literal, MYSQL, runIf } from '../dialects/mysql.js';
import { LANES, LEASES, STEPS, WORKER } from '../schema.js';
import { storeSchema } from '../store-schema.js';
import { freeWorkerId, NEVER, OWNER, QUARANTINE_MS, type WorkerRequest } from './worker.js';

const MAX_LANE_BITS = 6;
/** The default limit on clock skew. */
const RELEASE_MARGIN_MS = 60_000;

const TABLES = [
  `CREATE TABLE IF NOT EXISTS ${WORKER} (
  one INTEGER NOT NULL PRIMARY KEY,
  not_before BIGINT NOT NULL,
  namespace ${MYSQL.nameType} NOT NULL,
  worker_id INTEGER NOT NULL,
  layout VARCHAR(255) NOT NULL
)${MYSQL.tableOptions}`,
  `CREATE TABLE IF NOT EXISTS ${STEPS} (
  step BIGINT NOT NULL AUTO_INCREMENT,
  taker BIGINT UNSIGNED NOT NULL,
  PRIMARY KEY (step, taker)
)${MYSQL.tableOptions}`,
];

/** Takes a worker id for the triggers. If it stops, running it again finishes it. */
export function mysqlWorker(request: WorkerRequest): string[] {
  const namespace = `CAST(${literal(request.namespace)} AS BINARY)`;
  const ofNamespace = `${LEASES} WHERE namespace = ${namespace}`;
  const own = `${ofNamespace} AND worker_id = @keyflake_worker`;
  const highest =
    "(1 << SUBSTRING_INDEX(SUBSTRING_INDEX(SUBSTRING_INDEX(@keyflake_layout, 'w', -1), '.', 1), '/', 1)) - 1";
  const sinceLoss = `(SELECT JSON_EXTRACT(token, '$.since') + ${QUARANTINE_MS} FROM ${LEASES} WHERE namespace = ' ' AND worker_id = 0)`;
  return [
    ...storeSchema('mysql'),
    ...TABLES,
    ...assertion(
      `NOT EXISTS (SELECT 1 FROM ${WORKER} WHERE namespace <> ${namespace})`,
      'the triggers already serve another namespace. Remove them first.',
    ),
    `SET @keyflake_layout = COALESCE((SELECT MIN(layout) FROM ${ofNamespace}), ${literal(request.layout)})`,
    `INSERT IGNORE INTO ${LEASES} VALUES (${namespace}, 0, 0, '', '', @keyflake_layout)`,
    ...assertion(
      `NOT EXISTS (SELECT 1 FROM ${ofNamespace} AND layout <> ${request.isLayoutChosen ? literal(request.layout) : 'CAST(@keyflake_layout AS BINARY)'})`,
      'the namespace holds ids of another layout. Leave out --layout and write this again.',
    ),
    // Triggers with lanes may still be at work, so their worker id is not shared.
    `SET @keyflake_held = (SELECT MIN(worker_id) FROM ${ofNamespace} AND reserved_until = ${NEVER}
  AND worker_id IN (SELECT worker_id FROM ${WORKER}))`,
    `SET @keyflake_worker = COALESCE(@keyflake_held,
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
    `REPLACE INTO ${WORKER} SELECT 1, @keyflake_from, ${namespace}, @keyflake_worker, @keyflake_layout
  FROM DUAL WHERE @keyflake_held IS NULL`,
  ];
}

const isUsed = (table: string) =>
  `EXISTS (SELECT 1 FROM information_schema.TRIGGERS WHERE TRIGGER_SCHEMA = DATABASE() AND ACTION_STATEMENT LIKE '%${table}%')`;

/** A number in the column `layout`. */
const layoutPart = (from: string, to: string) =>
  `CAST(SUBSTRING_INDEX(SUBSTRING_INDEX(SUBSTRING_INDEX(layout, '${from}', -1), '${to}', 1), '.', 1) AS SIGNED)`;
const SEQUENCE_BITS = layoutPart('.s', '/');

/** Gives back the worker id that a table names, from its last tick on. */
const release = (table: string, lastTick: string) => `UPDATE ${LEASES} JOIN (
    SELECT namespace, worker_id, MAX(GREATEST(not_before, ${layoutPart('@', '@')} + ${layoutPart('/', 'ms')} * CAST(${lastTick} AS SIGNED))) AS used_until
    FROM ${table} GROUP BY namespace, worker_id) AS held USING (namespace, worker_id)
  SET owner = '', reserved_until = GREATEST(used_until, ${MYSQL.now}) + ${RELEASE_MARGIN_MS} WHERE reserved_until = ${NEVER}`;

/** Removes the table that the triggers of keyflake 1.2 counted in, once none of them is left. */
export function releaseLanes(): string[] {
  const lastTick = `(last_step >> (${SEQUENCE_BITS} - LEAST(${MAX_LANE_BITS}, ${SEQUENCE_BITS} >> 1)))`;
  return [
    `SET @keyflake_unused = NOT ${isUsed(LANES)}
  AND EXISTS (SELECT 1 FROM information_schema.TABLES WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = '${LANES}')`,
    ...runIf(
      '@keyflake_unused',
      `${release(LANES, lastTick)} AND worker_id NOT IN (SELECT worker_id FROM ${WORKER})`,
    ),
    ...runIf('@keyflake_unused', `DROP TABLE ${LANES}`),
  ];
}

export function mysqlRemoval(): string[] {
  return [
    ...assertion(
      `NOT ${isUsed(LANES)} AND NOT ${isUsed(STEPS)}`,
      'a table still has its triggers. Run keyflake migrate with --no-default first.',
    ),
    ...TABLES,
    ...releaseLanes(),
    `INSERT INTO ${STEPS} (taker) VALUES (0)`,
    release(WORKER, `(SELECT MAX(step) FROM ${STEPS}) >> ${SEQUENCE_BITS}`),
    `DROP TABLE ${WORKER}, ${STEPS}`,
  ];
}
