// The part of a migration that gives a table its default, or takes it away.

import { type Column, columnLabel } from '../../adapters/catalog/catalog.js';
import { keysAhead, layoutsFitting } from '../../adapters/catalog/rules.js';
import { quote } from '../../adapters/stores/dialects/index.js';
import { LEASES, OWN_SCHEMA } from '../../adapters/stores/schema.js';
import {
  dropTriggers,
  mysqlWorker,
  snowflakeTriggers,
  TRIGGERS_CAN_BE_DUMPED,
  uuidTrigger,
} from '../../adapters/stores/sql-keys/mysql.js';
import { postgresSnowflakeFunction, postgresUuidFunction } from '../../adapters/stores/sql-keys/postgres.js';
import type { WorkerRequest } from '../../adapters/stores/sql-keys/worker.js';
import { layoutOfSignature } from '../../src/snowflake/layout.js';
import { type Catalog, sqlName } from '../catalog/catalog.js';
import { largestIn } from '../doctor/key-checks.js';
import { isSnowflake } from '../doctor/store-checks.js';
import { type Plan, refuse, type Script } from './plan.js';

const UUID_TYPES = /^(uuid|binary\(16\)|(var)?char\(36\))$/;

const targetOf = ({ table, name, type }: Column) => ({
  schema: table.schema,
  table: table.name,
  column: name,
  type,
});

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
  const removal = (key: Column) =>
    isPostgres ? [`${alter(catalog, key)} DROP DEFAULT`] : dropTriggers(targetOf(key));
  const [server] = await catalog.reader.all<'version'>('SELECT version() AS version');
  // MariaDB refuses an INSERT … SELECT that leaves out a column with no default, before any trigger can run.
  const blanks = /MariaDB/.test(server?.version ?? '') ? keys : [];
  const statements = plan.default
    ? [
        ...(await additions(plan, worker)),
        ...blanks.map((key) => `${alter(catalog, key)} SET DEFAULT ${blankOf(key)}`),
        ...(isPostgres ? [] : TRIGGERS_CAN_BE_DUMPED),
      ]
    : [...blanks.map((key) => `${alter(catalog, key)} DROP DEFAULT`), ...keys.flatMap(removal)];
  const notes =
    plan.default && !isPostgres
      ? [
          'Making a trigger needs the TRIGGER privilege and, with a binary log, log_bin_trust_function_creators or SUPER.',
        ]
      : [];
  return { ...script, notes: [...script.notes, ...notes], statements: [...script.statements, ...statements] };
}

async function additions({ catalog, keys, to, runner }: Plan, worker: WorkerRequest): Promise<string[]> {
  const targets = keys.map((key) => ({ ...targetOf(key), isInBatch: runner === 'prisma' }));
  const isPostgres = catalog.reader.dialect === 'postgres';
  const setDefault = (key: Column) =>
    `${alter(catalog, key)} SET DEFAULT ${quote('postgres', worker.schema, `keyflake_${to}`)}()`;
  if (to === 'uuidv7') {
    const unfit = keys.filter(({ type }) => (isPostgres ? type !== 'uuid' : !UUID_TYPES.test(type)));
    refuse(
      unfit.map(
        (key) => `${columnLabel(key)} is of type ${key.type}, and not a UUID column; change it first.`,
      ),
    );
    return isPostgres
      ? [...postgresUuidFunction(worker.schema), ...keys.map(setDefault)]
      : targets.flatMap((target) => [...dropTriggers(target), ...uuidTrigger(target)]);
  }
  const layout = await layoutInUse(catalog, keys, worker);
  if (isPostgres) return [...postgresSnowflakeFunction(worker), ...keys.map(setDefault)];
  refuse(
    keys
      .filter(({ table }) => table.schema)
      .map((key) => `${columnLabel(key)} is in another database than the store; give that one's URL.`),
  );
  return [
    ...mysqlWorker({ ...worker, layout, isLayoutChosen: true }),
    ...targets.flatMap((target) => snowflakeTriggers(target, layoutOfSignature(layout))),
  ];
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
