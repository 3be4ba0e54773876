// Pads the snowflakes of a text key to 19 digits, with every column that holds them, so that they sort as numbers do.
import { type Column, columnLabel, labelOf, type Table } from '../../adapters/catalog/catalog.js';
import { factsOfColumn } from '../../adapters/catalog/column-facts.js';
import { PADDED_DIGITS } from '../../adapters/catalog/rules.js';
import { literal } from '../../adapters/sql/session.js';
import { quote } from '../../adapters/stores/dialects/index.js';
import { doBlock } from '../../adapters/stores/dialects/postgres.js';
import { MAX_INT64 } from '../../src/input/integer-id.js';
import { sqlName } from '../catalog/catalog.js';
import { byTable, type Plan, refuse, type Script, tablesOf } from './plan.js';

const SCRIPTS = { postgres: onPostgres, mysql: onMysql, sqlite: onSqlite };

export async function paddingScript(plan: Plan): Promise<Script> {
  const { catalog, keys, related } = plan;
  const { dialect } = catalog.reader;
  refuse(related.flatMap((column) => obstacleTo(plan, column) ?? []));
  const script = await SCRIPTS[dialect](plan);
  const notes = [
    `Pads the ids of ${keys.map(columnLabel).join(', ')} to ${PADDED_DIGITS} digits. Other text stays as it is.`,
    `Changed, in one transaction: ${related.map(columnLabel).join(', ')}. Add any other that holds them with --also.`,
    'Stop the writers first, or have them pad new ids already, with as: "padded". It can be run twice.',
  ];
  return { ...script, notes: [...notes, ...script.notes] };
}

function obstacleTo({ catalog }: Plan, column: Column): string | undefined {
  const { isText, max = MAX_INT64 } = factsOfColumn(catalog.reader.dialect, column, []);
  if (!isText)
    return `${columnLabel(column)} is of type ${column.type}, and only text can be padded. Migrate text keys by themselves.`;
  if (column.isGenerated) return `${columnLabel(column)} is a generated column; drop it first.`;
  return max < MAX_INT64
    ? `${columnLabel(column)} is too short for ${PADDED_DIGITS} digits; lengthen it first.`
    : undefined;
}

/** One statement for each table. `alsoSet` gives further assignments. */
function updates({ catalog, related }: Plan, alsoSet: (table: Table) => string[] = () => []): string[] {
  const { dialect } = catalog.reader;
  const shortId = `'^[0-9]{1,${PADDED_DIGITS - 1}}$'`;
  const isShort = (name: string) =>
    ({
      postgres: `CAST(${name} AS text) ~ ${shortId}`,
      mysql: `${name} REGEXP ${shortId}`,
      sqlite: `length(${name}) BETWEEN 1 AND ${PADDED_DIGITS - 1} AND ${name} NOT GLOB '*[^0-9]*'`,
    })[dialect];
  const padded = (name: string) =>
    dialect === 'sqlite'
      ? `substr('${'0'.repeat(PADDED_DIGITS)}' || ${name}, -${PADDED_DIGITS})`
      : `LPAD(${name}, ${PADDED_DIGITS}, '0')`;
  return byTable(related).map(([table, columns]) => {
    const names = columns.map(({ name }) => quote(dialect, name));
    const changes = names.map(
      (name) => `${name} = CASE WHEN ${isShort(name)} THEN ${padded(name)} ELSE ${name} END`,
    );
    return `UPDATE ${sqlName(catalog, table)} SET ${[...changes, ...alsoSet(table)].join(', ')}\n  WHERE ${names.map(isShort).join(' OR ')}`;
  });
}

/** Foreign keys and triggers are set aside as the script finds them, so that no cascade fires and no row looks edited. */
function onPostgres(plan: Plan): Script {
  const { catalog, related } = plan;
  const tables = tablesOf(related).map((table) => sqlName(catalog, table));
  const columns = related.map(
    ({ table, name }) => `(${literal('postgres', sqlName(catalog, table))}, ${literal('postgres', name)})`,
  );
  const body = `DECLARE
  part record;
  afterwards text[] := '{}';
  statement text;
BEGIN
  -- A policy that hid rows would leave them unpadded; this makes it an error.
  SET LOCAL row_security = off;
  LOCK TABLE ${tables.join(', ')} IN ACCESS EXCLUSIVE MODE;
  FOR part IN
    WITH RECURSIVE padded (id, name) AS (
      SELECT CAST(CAST(id AS regclass) AS oid), name FROM (VALUES ${columns.join(', ')}) AS given (id, name)
      UNION SELECT inhrelid, name FROM pg_inherits JOIN padded ON inhparent = id)
    SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', CAST(conrelid AS regclass), conname) AS away,
      format('ALTER TABLE %1$s ADD CONSTRAINT %2$I %3$s; COMMENT ON CONSTRAINT %2$I ON %1$s IS %4$L', CAST(conrelid AS regclass),
        conname, pg_get_constraintdef(oid), obj_description(oid, 'pg_constraint')) AS back
    FROM pg_constraint WHERE contype = 'f' AND conparentid = 0 AND EXISTS (SELECT 1 FROM padded JOIN pg_attribute
      ON attrelid = id AND attname = name WHERE id = confrelid AND attnum = ANY (confkey))
    UNION ALL
    SELECT format('ALTER TABLE %s DISABLE TRIGGER %I', CAST(tgrelid AS regclass), tgname),
      format('ALTER TABLE %s ENABLE %s TRIGGER %I', CAST(tgrelid AS regclass), CASE tgenabled WHEN 'A' THEN 'ALWAYS' END, tgname)
    FROM pg_trigger JOIN pg_class c ON c.oid = tgrelid
    WHERE tgrelid IN (SELECT id FROM padded) AND NOT tgisinternal AND tgenabled IN ('O', 'A')
      AND (relkind <> 'p' OR tgtype & 1 = 0)
  LOOP
    EXECUTE part.away;
    afterwards := afterwards || part.back;
  END LOOP;
  ${updates(plan).join(';\n  ')};
  FOREACH statement IN ARRAY afterwards LOOP
    EXECUTE statement;
  END LOOP;
END`;
  return { notes: [], statements: [doBlock(body)], isTransactional: true };
}

async function onMysql(plan: Plan): Promise<Script> {
  const { reader } = plan.catalog;
  const stamps = new Map<Table, string[]>();
  for (const table of tablesOf(plan.related)) {
    const names = [table.schema ?? null, table.name];
    const triggers = await reader.all<'name'>(
      `SELECT TRIGGER_NAME AS name FROM information_schema.TRIGGERS
       WHERE EVENT_OBJECT_SCHEMA = COALESCE(?, DATABASE()) AND EVENT_OBJECT_TABLE = ? AND EVENT_MANIPULATION = 'UPDATE'`,
      names,
    );
    refuse(
      triggers.map(
        ({ name }) =>
          `The trigger ${name} would take every row of ${labelOf(table)} for edited; drop it first, and make it again afterwards.`,
      ),
    );
    const stamped = await reader.all<'name'>(
      `SELECT COLUMN_NAME AS name FROM information_schema.COLUMNS
       WHERE TABLE_SCHEMA = COALESCE(?, DATABASE()) AND TABLE_NAME = ? AND EXTRA LIKE '%on update%'`,
      names,
    );
    stamps.set(
      table,
      stamped.map(({ name }) => `${quote('mysql', name)} = ${quote('mysql', name)}`),
    );
  }
  const statements = updates(plan, (table) => stamps.get(table) ?? []);
  return {
    notes: [],
    statements: ['SET FOREIGN_KEY_CHECKS = 0', ...statements, 'SET FOREIGN_KEY_CHECKS = 1'],
    isTransactional: true,
  };
}

async function onSqlite(plan: Plan): Promise<Script> {
  const { catalog, related, runner } = plan;
  const names = tablesOf(related).map(({ name }) => name.toLowerCase());
  const all = await catalog.reader.all<'name' | 'tbl_name' | 'sql'>(
    "SELECT * FROM sqlite_master WHERE type = 'trigger'",
  );
  const triggers = all.filter(({ tbl_name }) => names.includes(tbl_name.toLowerCase()));
  if (runner === 'drizzle')
    refuse(['Drizzle cannot turn foreign keys off for a migration. Run the plain script.']);
  return {
    notes: [],
    before: ['PRAGMA foreign_keys = OFF'],
    statements: [
      ...triggers.map(({ name }) => `DROP TRIGGER ${quote('sqlite', name)}`),
      ...updates(plan),
      ...triggers.map(({ sql }) => sql),
    ],
    after: ['PRAGMA foreign_keys = ON'],
    isTransactional: true,
  };
}
