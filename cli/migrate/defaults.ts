// The part of a migration that gives a table its default, or takes it away.

import { type Column, columnLabel } from '../../adapters/catalog/catalog.js';
import { keysAhead, layoutsFitting } from '../../adapters/catalog/rules.js';
import { quote } from '../../adapters/stores/dialects/index.js';
import { LEASES, OWN_SCHEMA } from '../../adapters/stores/schema.js';
import { mysqlWorker, releaseLanes } from '../../adapters/stores/sql-keys/mysql.js';
import { snowflakeTrigger, uuidTrigger } from '../../adapters/stores/sql-keys/mysql-triggers.js';
import { postgresSnowflakeFunction, postgresUuidFunction } from '../../adapters/stores/sql-keys/postgres.js';
import type { WorkerRequest } from '../../adapters/stores/sql-keys/worker.js';
import { layoutOfSignature } from '../../src/snowflake/layout.js';
import { type Catalog, largestIn, sqlName } from '../catalog/catalog.js';
import { isSnowflake } from '../doctor/store-checks.js';
import { checkTriggersFit, replaceTriggers } from './mysql/triggers.js';
import { type Plan, refuse, type Script } from './plan.js';

const UUID_TYPES = /^(uuid|binary\(16\)|(var)?char\(36\))$/;

const alter = (catalog: Catalog, key: Column) =>
  `ALTER TABLE ${sqlName(catalog, key.table)} ALTER COLUMN ${quote(catalog.reader.dialect, key.name)}`;

const blankOf = ({ max, type }: Column) => (max ? '0' : `'${type === 'uuid' ? '0'.repeat(32) : ''}'`);

export async function withDefaults(plan: Plan, script: Script, worker: WorkerRequest): Promise<Script> {
  if (plan.default === undefined) return script;
  const { catalog, keys, to, step } = plan;
  refuse([
    ...(catalog.reader.dialect === 'sqlite' ? ['SQLite cannot make keys itself. Leave out --default.'] : []),
    ...(to === 'ticket'
      ? [
          'The database cannot take tickets, which come in blocks. Choose --to snowflake, or leave out --default.',
        ]
      : []),
    ...(step === 'widen'
      ? ['Old writers still need the old default. Give --default with --step switch.']
      : []),
  ]);
  const isPostgres = catalog.reader.dialect === 'postgres';
  if (plan.default && to === 'uuidv7')
    refuse(
      keys
        .filter(({ type }) => (isPostgres ? type !== 'uuid' : !UUID_TYPES.test(type)))
        .map((key) => `${columnLabel(key)} is of type ${key.type}, and not a UUID column; change it first.`),
    );
  if (!isPostgres) return withTriggers(plan, script, worker);
  return { ...script, statements: [...script.statements, ...(await postgresDefaults(plan, worker))] };
}

async function postgresDefaults(plan: Plan, worker: WorkerRequest): Promise<string[]> {
  const { catalog, keys, to } = plan;
  if (!plan.default) return keys.map((key) => `${alter(catalog, key)} DROP DEFAULT`);
  if (to === 'snowflake') await layoutInUse(catalog, keys, worker);
  return [
    ...(to === 'uuidv7' ? postgresUuidFunction(worker.schema) : postgresSnowflakeFunction(worker)),
    ...keys.map(
      (key) => `${alter(catalog, key)} SET DEFAULT ${quote('postgres', worker.schema, `keyflake_${to}`)}()`,
    ),
  ];
}

async function withTriggers(plan: Plan, script: Script, worker: WorkerRequest): Promise<Script> {
  const { catalog, keys, to } = plan;
  const [server] = await catalog.reader.all<'version'>('SELECT version() AS version');
  // MariaDB refuses an INSERT … SELECT that leaves out a column with no default, before any trigger can run.
  const blanks = /MariaDB/.test(server?.version ?? '') ? keys : [];
  const statements = [...script.statements];
  if (!plan.default) {
    statements.push(...blanks.map((key) => `${alter(catalog, key)} DROP DEFAULT`));
    for (const key of keys) statements.push(...(await replaceTriggers(catalog, key)));
    return { ...script, statements };
  }

  const layout = to === 'snowflake' ? await layoutInUse(catalog, keys, worker) : undefined;
  refuse(
    keys
      .filter(({ table }) => layout && table.schema)
      .map((key) => `${columnLabel(key)} is in another database than the store; give that one's URL.`),
  );
  await checkTriggersFit(plan);
  // The worker id is taken first, so that a failure there leaves the old numbering as it is.
  if (layout) statements.unshift(...mysqlWorker({ ...worker, layout, isLayoutChosen: true }));
  for (const key of keys) {
    const body = layout
      ? snowflakeTrigger(key.name, layoutOfSignature(layout))
      : uuidTrigger(key.name, key.type);
    statements.push(...(await replaceTriggers(catalog, key, body)));
  }
  statements.push(...blanks.map((key) => `${alter(catalog, key)} SET DEFAULT ${blankOf(key)}`));
  if (layout) statements.push(...releaseLanes());
  const note =
    'Making a trigger needs the TRIGGER privilege and, with a binary log, log_bin_trust_function_creators or SUPER.';
  return { ...script, notes: [...script.notes, note], statements };
}

/** Snowflakes in a table, with no lease here to account for them, come from a store elsewhere. */
async function layoutInUse(catalog: Catalog, keys: Column[], worker: WorkerRequest): Promise<string> {
  const leases = [OWN_SCHEMA, ...catalog.searchPath]
    .map((schema) => catalog.tables.find((table) => table.schema === schema && table.name === LEASES))
    .find(Boolean);
  const rows = leases
    ? await catalog.reader.all<'namespace' | 'layout'>(
        `SELECT DISTINCT namespace, layout FROM ${sqlName(catalog, leases)}`,
      )
    : [];
  const { layout } = rows.find(({ namespace }) => namespace === worker.namespace) ?? {};
  if (layout && worker.isLayoutChosen && layout !== worker.layout)
    refuse([
      `Namespace "${worker.namespace}" holds ids of layout ${layout}. Leave out --layout, and that one is used.`,
    ]);
  // A user who names the layout or the worker id has said where the stored snowflakes come from.
  const isAccountedFor = layout !== undefined || worker.workerId !== undefined || worker.isLayoutChosen;
  for (const key of keys) {
    const largest = (await largestIn(catalog, key)) ?? 0n;
    const ahead = keysAhead(layoutOfSignature(layout ?? worker.layout), largest);
    if (ahead && !layout)
      refuse([`${columnLabel(key)}: ${ahead.problem} Give its --layout. ${layoutsFitting(largest)}`]);
    if (!isAccountedFor && isSnowflake(largest))
      refuse([
        `${columnLabel(key)} holds snowflakes, but this database has no lease in namespace "${worker.namespace}". A default cannot serve a store in another database. If the store is here, give its --namespace, or its schema in the URL; if keyflake did not make them, give their --layout.`,
      ]);
  }
  return layout ?? worker.layout;
}
