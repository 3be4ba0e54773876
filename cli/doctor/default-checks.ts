// What doctor says of a column whose default makes snowflakes.
import { type Column, columnLabel } from '../../adapters/catalog/catalog.js';
import { LEASES, WORKER } from '../../adapters/stores/schema.js';
import { NEVER } from '../../adapters/stores/sql-keys/worker.js';
import { decodeSnowflake } from '../../src/snowflake/codec.js';
import { layoutOfSignature } from '../../src/snowflake/layout.js';
import { type Catalog, largestIn, sqlName } from '../catalog/catalog.js';
import type { Row } from '../catalog/reader.js';
import type { Finding } from './finding.js';
import { isSnowflake } from './store-checks.js';

/** A table whose key the database makes, and what it makes it as. `home` is the schema of that store. */
type Default = Row<'table_schema' | 'table_name' | 'home' | 'namespace' | 'worker_id' | 'layout'>;

const DEFAULTS = {
  postgres: `SELECT DISTINCT n.nspname AS table_schema, relname AS table_name, COALESCE((parse_ident(made->>'store'))[1], h.nspname) AS home,
      made->>'namespace' AS namespace, made->>'workerId' AS worker_id, made->>'layout' AS layout
    FROM pg_proc p JOIN pg_namespace h ON h.oid = pronamespace
      JOIN pg_depend ON refobjid = p.oid AND classid = 'pg_attrdef'::regclass JOIN pg_attrdef d ON d.oid = objid
      JOIN pg_class c ON c.oid = adrelid AND NOT relispartition JOIN pg_namespace n ON n.oid = relnamespace,
      CAST(CASE proname WHEN 'keyflake_snowflake' THEN obj_description(p.oid, 'pg_proc') END AS json) AS made
    WHERE proname = 'keyflake_snowflake'`,
  mysql: `SELECT DISTINCT EVENT_OBJECT_TABLE AS table_name, namespace, worker_id,
      SUBSTRING_INDEX(SUBSTRING_INDEX(ACTION_STATEMENT, 'layout = ''', -1), '''', 1) AS layout
    FROM information_schema.TRIGGERS LEFT JOIN ${WORKER} ON TRUE
    WHERE TRIGGER_SCHEMA = DATABASE() AND ACTION_STATEMENT LIKE '%FROM ${WORKER}%'`,
};

/** Whether each default that makes snowflakes still has its worker id, in the store that the table's other writers use. */
export async function checkDefaults(catalog: Catalog): Promise<Finding[]> {
  const { reader, tables } = catalog;
  if (
    reader.dialect === 'sqlite' ||
    (reader.dialect === 'mysql' && !tables.some(({ name }) => name === WORKER))
  )
    return [];
  const findings: Finding[] = [];
  const defaults: Default[] = await reader.all(DEFAULTS[reader.dialect]);
  for (const made of defaults) {
    const [key] =
      tables.find(({ schema, name }) => schema === made.table_schema && name === made.table_name)
        ?.primaryKey ?? [];
    const found = key && (await mismatchOf(catalog, key, made));
    if (found) findings.push({ ...found, check: 'default-mismatch', subject: columnLabel(key) });
  }
  return findings;
}

async function mismatchOf(
  catalog: Catalog,
  key: Column,
  made: Default,
): Promise<Omit<Finding, 'check' | 'subject'> | undefined> {
  const table = catalog.tables.find(({ schema, name }) => schema === made.home && name === LEASES);
  const all = table
    ? await catalog.reader.all<'namespace' | 'worker_id' | 'reserved_until' | 'layout'>(
        `SELECT * FROM ${sqlName(catalog, table)}`,
      )
    : [];
  const leases = all.filter(({ namespace }) => namespace === made.namespace);
  const own = leases.find(({ worker_id }) => worker_id === made.worker_id);
  const cure = `Run the script of keyflake migrate with --default${catalog.reader.dialect === 'mysql' ? ' --no-last-insert-id' : ''} again.`;
  if (Number(own?.reserved_until) !== NEVER)
    return {
      severity: 'serious',
      problem: `Its default does not hold worker id ${made.worker_id ?? 'any'}, so a process may make the same keys.`,
      cure,
    };
  const other = leases.find(({ layout }) => layout !== made.layout);
  if (other)
    return {
      severity: 'serious',
      problem: `Its default makes ids of layout ${made.layout}, and the namespace has ${other.layout}.`,
      cure,
    };

  const largest = (await largestIn(catalog, key)) ?? 0n;
  const layout = layoutOfSignature(made.layout);
  if (
    !isSnowflake(largest) ||
    largest >> BigInt(layout.timeBits + layout.workerBits + layout.sequenceBits) > 0n
  )
    return undefined;
  const { workerId } = decodeSnowflake(largest, { layout: { ...layout, epoch: new Date(layout.epoch) } });
  if (
    leases.some(({ worker_id, reserved_until }) => Number(worker_id) === workerId && reserved_until !== '0')
  )
    return undefined;
  return {
    severity: 'warning',
    problem: `Its newest key is from worker id ${workerId}, which was never leased where its default has its own.`,
    cure: 'Unless that id is set by hand, give the application and the default one store and one namespace.',
  };
}
