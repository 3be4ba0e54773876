import { quote } from '../../adapters/stores/dialects/index.js';
import { doBlock, postgresLiteral as literal } from '../../adapters/stores/dialects/postgres.js';
import { COUNTERS, storeSchema } from '../../adapters/stores/schema.js';
import { type Column, columnLabel, groupBy, sqlName } from '../catalog/catalog.js';
import { SEQUENCE_OF_COLUMN } from '../catalog/postgres.js';
import { codeNotes, counterOf, type Plan, refuse, type Script } from './plan.js';
import { dependentsOf } from './postgres-dependents.js';

const name = (text: string) => quote('postgres', text);

interface Numbering {
  key: Column;
  table: string;
  sequence?: string;
  isIdentity: boolean;
  isShared: boolean;
}

export async function postgresScript(plan: Plan): Promise<Script> {
  const { catalog, widened, step } = plan;
  const dependents = await dependentsOf(plan);
  const numberings: Numbering[] = [];
  for (const key of plan.keys) numberings.push(await numberingOf(plan, key));
  const locked = [...new Set([...plan.keys, ...widened].map(({ table }) => sqlName(catalog, table)))];
  const alters = [...groupBy(widened, ({ table }) => table)].map(
    ([table, columns]) =>
      `ALTER TABLE ${sqlName(catalog, table)}\n  ${columns.map((column) => `ALTER COLUMN ${name(column.name)} TYPE bigint`).join(',\n  ')}`,
  );
  const statements = [
    `LOCK TABLE ${locked.join(', ')} IN ACCESS EXCLUSIVE MODE`,
    ...dependents.drop,
    ...alters,
    ...(await keepPartitionIndexNames(plan)),
    ...(plan.to === 'ticket' ? storeSchema('postgres', { schema: catalog.reader.place }) : []),
    ...numberings.flatMap((each) => [
      ...(plan.to === 'ticket' ? startCounter(plan, each) : []),
      ...(step === 'widen' ? shareKeys(plan, each) : stopNumbering(each)),
    ]),
    ...dependents.create,
  ];
  const code = await catalog.reader.all<'name' | 'body'>(
    `SELECT p.oid::regproc::text AS name, prosrc AS body FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace
     WHERE nspname NOT IN ('pg_catalog', 'information_schema') ORDER BY 1`,
  );
  const notes = [
    'Reads and writes of these tables, and of those that they refer to, wait until the transaction ends.',
    ...dependents.notes,
    ...codeNotes(plan, code),
  ];
  return { notes, statements, isTransactional: true };
}

/** PostgreSQL makes a partition's indexes again under names of its own choosing. */
async function keepPartitionIndexNames({ catalog, widened }: Plan): Promise<string[]> {
  const tables = [...new Set(widened.map(({ table }) => sqlName(catalog, table)))];
  const indexes = await catalog.reader.all<'root' | 'table' | 'name'>(
    `SELECT root.indexrelid::regclass::text AS root, part.indrelid::regclass::text AS table, relname AS name
     FROM pg_index root CROSS JOIN pg_partition_tree(root.indexrelid) AS tree JOIN pg_index part ON part.indexrelid = tree.relid JOIN pg_class c ON c.oid = tree.relid
     WHERE root.indrelid = ANY ($1::text[]::regclass[]) AND tree.level > 0 ORDER BY 1, 2`,
    [tables],
  );
  if (indexes.length === 0) return [];
  const values = indexes
    .map((index) => `(${[index.root, index.table, index.name].map(literal).join(', ')})`)
    .join(',\n    ');
  // By way of passing names, since a new name may be one that another index is to get back.
  const body = `DECLARE item record; BEGIN FOR pass IN 1..2 LOOP FOR item IN
  SELECT indexrelid::regclass AS current, CASE pass WHEN 1 THEN 'keyflake_' || indexrelid ELSE name END AS name FROM (VALUES
    ${values}
  ) AS old (root, part, name), pg_partition_tree(root::regclass) JOIN pg_index ON indexrelid = relid WHERE indrelid = part::regclass
  LOOP EXECUTE format('ALTER INDEX %s RENAME TO %I', item.current, item.name); END LOOP; END LOOP; END`;
  return [doBlock(body)];
}

async function numberingOf({ catalog }: Plan, key: Column): Promise<Numbering> {
  const table = sqlName(catalog, key.table);
  const [row] = await catalog.reader.all<'sequence' | 'identity' | 'shared'>(
    `WITH RECURSIVE family (id) AS (SELECT $1::text::regclass::oid UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = id)
     SELECT seq::regclass::text AS sequence, attidentity <> '' AS identity,
       EXISTS (SELECT 1 FROM pg_depend LEFT JOIN pg_attrdef d ON classid = 'pg_attrdef'::regclass AND d.oid = objid
         LEFT JOIN pg_attribute a ON a.attrelid = adrelid AND a.attnum = adnum
         WHERE refobjid = seq AND deptype = 'n' AND (a.attname IS DISTINCT FROM $2::text OR adrelid NOT IN (TABLE family))) AS shared
     FROM (${SEQUENCE_OF_COLUMN}) AS s, pg_attribute WHERE attrelid = $1::text::regclass AND attname = $2::text`,
    [table, key.name],
  );
  return {
    key,
    table,
    sequence: key.isAuto ? row?.sequence : undefined,
    isIdentity: row?.identity === '1',
    isShared: row?.shared === '1',
  };
}

const countersOf = ({ catalog }: Plan) => quote('postgres', catalog.reader.place, COUNTERS);

/** Worked out when it runs, so that the file suits any copy of the database. */
function startCounter(plan: Plan, { key, table, sequence }: Numbering): string[] {
  const issued = sequence
    ? `(SELECT CASE WHEN is_called THEN last_value ELSE last_value - 1 END FROM ${sequence})`
    : '0';
  const headroom = plan.step === 'widen' && sequence ? ` + ${plan.headroom}` : '';
  return [
    `INSERT INTO ${countersOf(plan)} AS counter (name, last_ticket)
  SELECT ${literal(counterOf(key))}, GREATEST(MAX(${name(key.name)}), ${issued}, 0)${headroom} FROM ${table}
  ON CONFLICT (name) DO UPDATE SET last_ticket = GREATEST(counter.last_ticket, EXCLUDED.last_ticket)`,
  ];
}

/** Between the steps, old writers use the sequence and new ones bring their own keys. */
function shareKeys(plan: Plan, { key, table, sequence, isIdentity, isShared }: Numbering): string[] {
  const allowGiven = isIdentity
    ? [`ALTER TABLE ${table} ALTER COLUMN ${name(key.name)} SET GENERATED BY DEFAULT`]
    : [];
  if (plan.to !== 'ticket' || !sequence) return allowGiven;
  refuse(
    isShared
      ? [
          `${sequence} numbers more than ${columnLabel(key)}, so it cannot be stopped below the tickets; migrate in one step.`,
        ]
      : [],
  );
  const ceiling = `(SELECT last_ticket FROM ${countersOf(plan)} WHERE name = ${literal(counterOf(key))})`;
  return [
    ...allowGiven,
    doBlock(
      `BEGIN EXECUTE ${literal(`ALTER SEQUENCE ${sequence} AS bigint NO CYCLE MAXVALUE `)} || ${ceiling}; END`,
    ),
  ];
}

function stopNumbering({ key, table, sequence, isIdentity, isShared }: Numbering): string[] {
  if (!sequence) return [];
  const alter = `ALTER TABLE ${table} ALTER COLUMN ${name(key.name)}`;
  if (isIdentity) return [`${alter} DROP IDENTITY`];
  return [`${alter} DROP DEFAULT`, ...(isShared ? [] : [`DROP SEQUENCE ${sequence}`])];
}
