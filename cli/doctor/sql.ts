// doctor's examination of a SQL database: its store, its settings, and each table.
import { existsSync } from 'node:fs';
import { type Column, columnLabel, labelOf, type Table } from '../../adapters/catalog/catalog.js';
import { addressOf, factsOfColumn } from '../../adapters/catalog/column-facts.js';
import { keysAhead, ticketBreach } from '../../adapters/catalog/rules.js';
import { DIALECTS } from '../../adapters/stores/dialects/index.js';
import { COUNTERS, GAPLESS, LEASES, OWN_SCHEMA } from '../../adapters/stores/schema.js';
import { pathBeside } from '../../adapters/stores/sqlite-file.js';
import { reasonOf } from '../../src/errors.js';
import { layoutOfSignature } from '../../src/snowflake/layout.js';
import { type Catalog, largestIn, sqlName } from '../catalog/catalog.js';
import { withCatalog } from '../catalog/read.js';
import { BOOKKEEPING } from '../migrate/plan.js';
import { withAdvice } from './advice.js';
import { checkDefaults } from './default-checks.js';
import type { Examination, Finding } from './finding.js';
import { checkIntegerKey } from './key-checks.js';
import { checkMysql } from './mysql-checks.js';
import { checkPostgres } from './postgres-checks.js';
import { type ReferenceCheck, referenceCheckOf } from './reference-checks.js';
import { checkOtherKey } from './sampled-checks.js';
import { checkClock, checkCounter, checkWorkerIds, type HeldLease, isSnowflake } from './store-checks.js';
import { checkTriggers } from './trigger-checks.js';

/** A column with no index of its own is read only in a table as small as this. */
const SCANNABLE_ROWS = 10_000;
const SCANNABLE_BYTES = 10_000_000;

interface Store {
  exists: boolean;
  held: HeldLease[];
  /** By schema, then by name. */
  counters: Map<string | undefined, Map<string, bigint>>;
  /** The names of the counters that have scopes. */
  scoped: Set<string>;
  layouts: Set<string>;
  findings: Finding[];
}

export async function examineSql(catalog: Catalog): Promise<Examination> {
  const { reader } = catalog;
  const sideFile = reader.dialect === 'sqlite' ? pathBeside(reader.location as string) : '';
  const store = await (existsSync(sideFile)
    ? withCatalog({ kind: 'sqlite', location: sideFile }, readStore)
    : readStore(catalog));
  await readScopedNames(catalog, store);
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
  if (reader.dialect === 'mysql')
    findings.push(...(await checkMysql(reader)), ...(await checkTriggers(reader)));
  const checkReferences = referenceCheckOf(catalog);
  const tables = catalog.tables.filter(({ parent, name }) => !parent && !BOOKKEEPING.test(name));
  for (const table of tables) {
    findings.push(
      ...(await checkTable(catalog, table, checkReferences, store).catch((error) => [unread(table, error)])),
    );
  }
  const advised: Finding[] = [];
  for (const finding of findings) advised.push(await withAdvice(catalog, finding));
  return { findings: advised, hasStore: store.exists, tables: tables.length };
}

async function checkTable(
  catalog: Catalog,
  table: Table,
  checkReferences: ReferenceCheck,
  store: Store,
): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const column of table.columns)
    findings.push(...(await checkColumn(catalog, column, checkReferences, store)));
  return findings;
}

async function checkColumn(
  catalog: Catalog,
  column: Column,
  checkReferences: ReferenceCheck,
  store: Store,
): Promise<Finding[]> {
  const { table } = column;
  const { name, value: counter, isScoped } = counterOf(store, column);
  const facts = factsOfColumn(catalog.reader.dialect, column, isScoped ? undefined : []);
  const isKey = table.primaryKey.length === 1 && table.primaryKey[0] === column;
  const breach = (isScoped || counter !== undefined) && ticketBreach(addressOf(column), facts);
  const findings: Finding[] = breach
    ? [{ severity: 'serious', subject: columnLabel(column), ...breach }]
    : [];
  if (!column.max) return isKey ? [...findings, ...(await checkOtherKey(catalog, column))] : findings;
  if (!isKey && !column.isAuto && counter === undefined) return findings;

  const largest =
    isKey || facts.isIndexed || isScannable(table) ? await largestIn(catalog, column) : undefined;
  return [
    ...findings,
    ...checkCounter(name, counter, largest),
    ...checkLayout(column, store.layouts, largest),
    ...(await checkIntegerKey(catalog, column, checkReferences, largest, counter)),
  ];
}

const isScannable = ({ rows, bytes = 0 }: Table) => rows < SCANNABLE_ROWS && bytes < SCANNABLE_BYTES;

/** A column's ticket counter, by its usual name. A scoped one is many, and has no one value. */
function counterOf({ counters, scoped }: Store, { table, name: column }: Column) {
  const isOnlyStore = counters.size === 1 && !counters.has(table.schema);
  const [home] = isOnlyStore ? counters.keys() : [table.schema];
  const bare = `${table.name}.${column}`;
  const name = home === OWN_SCHEMA && table.schema !== 'public' ? columnLabel({ table, name: column }) : bare;
  return { name, value: counters.get(home)?.get(name), isScoped: scoped.has(name) || scoped.has(bare) };
}

/** A table's layout is not known, so its keys are ahead only if they are so in every layout that is leased. */
function checkLayout(column: Column, layouts: Set<string>, largest = 0n): Finding[] {
  const breaches = [...layouts].map((signature) => keysAhead(layoutOfSignature(signature), largest));
  const [first] = breaches;
  if (!first || !breaches.every(Boolean) || !isSnowflake(largest)) return [];
  return [{ severity: 'warning', subject: columnLabel(column), ...first }];
}

/** Gapless counters count among these, since they too need a unique index. */
async function readScopedNames(catalog: Catalog, store: Store): Promise<void> {
  const unscoped = (name: string) => name.replace(/\[.*/s, '');
  for (const counters of store.counters.values())
    for (const name of counters.keys()) if (name.endsWith(']')) store.scoped.add(unscoped(name));
  for (const table of catalog.tables.filter(({ name }) => name === GAPLESS)) {
    const rows = await catalog.reader
      .all<'name'>(`SELECT name FROM ${sqlName(catalog, table)}`)
      .catch(() => []);
    for (const { name } of rows) store.scoped.add(unscoped(name));
  }
}

async function readStore(catalog: Catalog): Promise<Store> {
  const { reader } = catalog;
  const ours = catalog.tables.filter(({ name }) => name === LEASES || name === COUNTERS);
  const store: Store = {
    exists: ours.length > 0,
    held: [],
    counters: new Map(),
    scoped: new Set(),
    layouts: new Set(),
    findings: [],
  };
  for (const table of ours) {
    const from = sqlName(catalog, table);
    try {
      if (table.name === COUNTERS) {
        const rows = await reader.all<'name' | 'last_ticket'>(`SELECT name, last_ticket FROM ${from}`);
        store.counters.set(table.schema, new Map(rows.map((row) => [row.name, BigInt(row.last_ticket)])));
      } else {
        const leased = await reader.all<'layout'>(
          `SELECT DISTINCT layout FROM ${from} WHERE layout <> 'note'`,
        );
        for (const { layout } of leased) store.layouts.add(layout);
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
    mysql: `SELECT 'innodb_flush_log_at_trx_commit' AS name, @@innodb_flush_log_at_trx_commit AS value, '1' AS safe, 1 AS grants FROM DUAL WHERE @@innodb_flush_log_at_trx_commit IN (0, 2)
      UNION ALL SELECT 'sync_binlog', @@sync_binlog, '1', 1 FROM DUAL WHERE @@log_bin AND @@sync_binlog <> 1`,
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
