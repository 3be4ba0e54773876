import { existsSync } from 'node:fs';
import { DIALECTS } from '../../adapters/stores/dialects/index.js';
import { COUNTERS, LEASES } from '../../adapters/stores/schema.js';
import { pathBeside } from '../../adapters/stores/sqlite-file.js';
import { reasonOf } from '../../src/errors.js';
import { type Catalog, labelOf, sqlName, type Table } from '../catalog/catalog.js';
import { withCatalog } from '../catalog/read.js';
import { checkDefaults } from './default-checks.js';
import type { Examination, Finding } from './finding.js';
import { checkIntegerKey, checkOtherKey, largestIn } from './key-checks.js';
import { checkMysql } from './mysql-checks.js';
import { checkPostgres } from './postgres-checks.js';
import { type ReferenceCheck, referenceCheckOf } from './reference-checks.js';
import { checkClock, checkCounter, checkWorkerIds, type HeldLease } from './store-checks.js';

/** A column with no index of its own is read only in a table as small as this. */
const SCANNABLE_ROWS = 10_000;
const SCANNABLE_BYTES = 10_000_000;

interface Store {
  exists: boolean;
  held: HeldLease[];
  /** By schema, then by name. */
  counters: Map<string | undefined, Map<string, bigint>>;
  findings: Finding[];
}

export async function examineSql(catalog: Catalog): Promise<Examination> {
  const { reader } = catalog;
  const sideFile = reader.dialect === 'sqlite' ? pathBeside(reader.place as string) : '';
  const store = await (existsSync(sideFile)
    ? withCatalog({ kind: 'sqlite', location: sideFile }, readStore)
    : readStore(catalog));
  const findings = [
    ...store.findings,
    ...checkWorkerIds(store.held),
    ...(await checkClock(async () =>
      Number((await reader.all<'ms'>(`SELECT ${DIALECTS[reader.dialect].now} AS ms`))[0]?.ms),
    )),
    ...(await checkSettings(catalog)),
    // An account that may not read the store has been told so above.
    ...(await checkDefaults(catalog).catch((error) =>
      store.findings.some(({ check }) => check === 'unread') ? [] : Promise.reject(error),
    )),
  ];
  if (reader.dialect === 'postgres') findings.push(...(await checkPostgres(reader, store.exists)));
  if (reader.dialect === 'mysql') findings.push(...(await checkMysql(reader)));
  const checkReferences = referenceCheckOf(catalog);
  for (const table of catalog.tables) {
    if (table.parent || [LEASES, COUNTERS].includes(table.name)) continue;
    const counters =
      store.counters.get(table.schema) ??
      (store.counters.size === 1 ? [...store.counters.values()][0] : undefined);
    findings.push(
      ...(await checkTable(catalog, table, checkReferences, counters).catch((error) => [
        unread(table, error),
      ])),
    );
  }
  return { findings, hasStore: store.exists };
}

async function checkTable(
  catalog: Catalog,
  table: Table,
  checkReferences: ReferenceCheck,
  counters = new Map<string, bigint>(),
): Promise<Finding[]> {
  const findings: Finding[] = [];
  const isSmall = table.rows < SCANNABLE_ROWS && (table.bytes ?? 0) < SCANNABLE_BYTES;
  for (const column of table.columns) {
    const name = `${table.name}.${column.name}`;
    const counter = counters.get(name);
    const isKey = table.primaryKey.length === 1 && table.primaryKey[0] === column;
    if (isKey && !column.max) findings.push(...(await checkOtherKey(catalog, column)));
    if (!column.max || !(isKey || column.isAuto || counter !== undefined)) continue;
    const largest =
      isKey || isSmall || (await leadsIndex(catalog, table, column.name))
        ? await largestIn(catalog, column)
        : undefined;
    findings.push(
      ...checkCounter(name, counter, largest),
      ...(await checkIntegerKey(catalog, column, checkReferences, largest, counter)),
    );
  }
  return findings;
}

async function leadsIndex(catalog: Catalog, table: Table, column: string): Promise<boolean> {
  const [sql, ...parameters] = {
    postgres: [
      'SELECT 1 FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0] WHERE indpred IS NULL AND indrelid = $1::text::regclass AND attname = $2',
      sqlName(catalog, table),
    ],
    mysql: [
      'SELECT 1 FROM information_schema.STATISTICS WHERE TABLE_SCHEMA = COALESCE(?, DATABASE()) AND TABLE_NAME = ? AND COLUMN_NAME = ? AND SEQ_IN_INDEX = 1',
      table.schema ?? null,
      table.name,
    ],
    sqlite: [
      'SELECT 1 FROM pragma_index_list(?) AS l, pragma_index_info(l.name) AS i WHERE NOT partial AND seqno = 0 AND i.name = ?',
      table.name,
    ],
  }[catalog.reader.dialect];
  return (await catalog.reader.all(sql as string, [...parameters, column])).length > 0;
}

async function readStore(catalog: Catalog): Promise<Store> {
  const { reader } = catalog;
  const ours = catalog.tables.filter(({ name }) => name === LEASES || name === COUNTERS);
  const store: Store = { exists: ours.length > 0, held: [], counters: new Map(), findings: [] };
  for (const table of ours) {
    const from = sqlName(catalog, table);
    try {
      if (table.name === COUNTERS) {
        const rows = await reader.all<'name' | 'last_ticket'>(`SELECT name, last_ticket FROM ${from}`);
        store.counters.set(table.schema, new Map(rows.map((row) => [row.name, BigInt(row.last_ticket)])));
      } else {
        const rows = await reader.all<'namespace' | 'layout'>(
          `SELECT namespace, layout FROM ${from} WHERE owner <> '' AND reserved_until > ${DIALECTS[reader.dialect].now}`,
        );
        store.held = store.held.concat(
          rows.map((row) => ({
            ...row,
            namespace: table.schema ? `${table.schema}: ${row.namespace}` : row.namespace,
          })),
        );
      }
    } catch (error) {
      store.findings.push(unread(table, error));
    }
  }
  const schemas = [...new Set(ours.map(({ schema }) => schema ?? 'the current one'))];
  if (schemas.length > 1) {
    const problem = `There are keyflake tables in ${schemas.length} schemas: ${schemas.slice(0, 5).join(', ')}. Writers of one table that use different ones repeat keys.`;
    store.findings.push({
      severity: 'warning',
      check: 'two-stores',
      subject: 'The database',
      problem,
      cure: 'Unless each belongs to a tenant that shares no table, give all clients one store.',
    });
  }
  return store;
}

async function checkSettings({ reader }: Catalog): Promise<Finding[]> {
  const sql = {
    // Neon turns fsync off, since its log is kept on other servers.
    postgres: `SELECT name, setting AS value, 'on' AS safe, name = 'fsync' AS grants FROM pg_settings
      WHERE setting = 'off'
        AND (name = 'synchronous_commit' OR name = 'fsync' AND current_setting('neon.timeline_id', true) IS NULL)`,
    mysql: `SELECT 'innodb_flush_log_at_trx_commit' AS name, @@innodb_flush_log_at_trx_commit AS value, '1' AS safe, 1 AS grants FROM DUAL WHERE @@innodb_flush_log_at_trx_commit IN (0, 2)`,
    sqlite: undefined,
  }[reader.dialect];
  const rows = sql ? await reader.all<'name' | 'value' | 'safe' | 'grants'>(sql) : [];
  return rows.map(({ name, value, safe, grants }) => ({
    severity: grants === '1' ? 'serious' : 'warning',
    check: 'lost-writes',
    subject: name,
    problem: `It is ${value}, so a crash can lose acknowledged writes${grants === '1' ? ', and with them keys that are in use' : ", though not keyflake's own"}.`,
    cure: `Set it to ${safe}.`,
  }));
}

function unread(table: Table, error: unknown): Finding {
  return {
    severity: 'note',
    check: 'unread',
    subject: labelOf(table),
    problem: `It was not examined: ${reasonOf(error)}.`,
    cure: 'Run again with an account that may read it.',
  };
}
