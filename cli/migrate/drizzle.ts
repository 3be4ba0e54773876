// drizzle-kit's snapshot of the new schema is right, and its SQL is not. So the snapshot stays, and the SQL is replaced.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Plan, refuse } from './plan.js';

/** Each thing that a snapshot describes, as JSON, by its name. A column's name is `table.column`. */
type Parts = Map<string, string>;

interface Snapshot {
  /** Before Drizzle 1.0. */
  tables?: Record<string, { name: string; columns: Record<string, { name: string }> }>;
  /** From 1.0. */
  ddl?: Part[];
  /** From 1.0, on PostgreSQL, in place of the whole. A key is the kind of part, a zero byte, and its path as JSON. */
  deltas?: { row?: Part; key?: string }[];
}

interface Part {
  entityType: string;
  table?: string;
  name: string;
}

export interface DrizzleMigration {
  path: string;
  /** What differs from the migration before. */
  changes: Parts;
  isSigned: boolean;
}

const GENERATE_FIRST =
  'Declare the new keys in the schema, and nothing else; run "drizzle-kit generate"; then run this before you migrate.';
const OWN_FIELDS = [
  'id',
  'prevId',
  'prevIds',
  '_meta',
  'renames',
  'internal',
  'tables',
  'ddl',
  'version',
  'type',
  'footprints',
];

export function newestDrizzleMigration(folder: string): DrizzleMigration {
  const [previous, newest] = migrationsIn(folder).slice(-2);
  if (!previous || !newest)
    refuse([`${folder} does not hold two migrations of drizzle-kit's. ${GENERATE_FIRST}`]);
  const changes = changesIn(read(previous?.snapshot as string), read(newest?.snapshot as string));
  const isSigned = ![...changes.values()].some((json) => json.includes('bigint unsigned'));
  return { path: newest?.sql as string, changes, isSigned };
}

function migrationsIn(folder: string): { sql: string; snapshot: string }[] {
  const journal = join(folder, 'meta', '_journal.json');
  if (existsSync(journal)) {
    const { entries } = JSON.parse(readFileSync(journal, 'utf8')) as { entries: { tag: string }[] };
    return entries.map(({ tag }) => ({
      sql: join(folder, `${tag}.sql`),
      snapshot: join(folder, 'meta', `${tag.split('_')[0]}_snapshot.json`),
    }));
  }
  return (existsSync(folder) ? readdirSync(folder).sort() : [])
    .map((name) => ({
      sql: join(folder, name, 'migration.sql'),
      snapshot: join(folder, name, 'snapshot.json'),
    }))
    .filter(({ snapshot }) => existsSync(snapshot));
}

const read = (path: string) => JSON.parse(readFileSync(path, 'utf8')) as Snapshot;

const nameOf = ({ entityType, table, name }: Part) =>
  entityType === 'columns' ? `${table}.${name}` : `${name}, of the ${entityType}`;

function changesIn(previous: Snapshot, newest: Snapshot): Parts {
  if (newest.deltas)
    return new Map(
      newest.deltas.map((delta) => [nameOf(delta.row ?? partAt(delta.key)), JSON.stringify(delta)]),
    );
  const [before, after] = [partsOf(previous), partsOf(newest)];
  const names = [...new Set([...before.keys(), ...after.keys()])];
  return new Map(
    names.filter((name) => before.get(name) !== after.get(name)).map((name) => [name, after.get(name) ?? '']),
  );
}

function partAt(key = ''): Part {
  const [entityType = '', path = '[]'] = key.split('\0');
  const [name = '', table] = (JSON.parse(path) as string[]).reverse();
  return { entityType, table, name };
}

function partsOf(snapshot: Snapshot): Parts {
  const parts: Parts = new Map();
  // Two schemas may have a table of one name.
  const add = (name: string, part: unknown) =>
    parts.set(name, (parts.get(name) ?? '') + JSON.stringify(part));
  for (const [name, part] of Object.entries(snapshot))
    if (!OWN_FIELDS.includes(name)) add(`the ${name}`, part);
  for (const { columns, ...table } of Object.values(snapshot.tables ?? {})) {
    add(`the table ${table.name}`, table);
    for (const column of Object.values(columns)) add(`${table.name}.${column.name}`, column);
  }
  for (const part of snapshot.ddl ?? []) add(nameOf(part), part);
  return parts;
}

/** The migration must change what the plan does, and nothing more, or the snapshot and the database would part. */
export function checkDrizzleMigration({ path, changes }: DrizzleMigration, plan: Plan): void {
  const labelsOf = (columns: Plan['keys']) => columns.map(({ table, name }) => `${table.name}.${name}`);
  const known = new Set(labelsOf([...plan.keys, ...plan.related]));
  const others = [...changes.keys()].filter((name) => !known.has(name));
  // SQLite's columns keep their type.
  const needed =
    plan.catalog.reader.dialect === 'sqlite' ? [] : labelsOf([...plan.widened, ...plan.switched]);
  const missing = [...new Set(needed)].filter((name) => !changes.has(name));
  if (plan.step !== 'all')
    refuse([
      'One snapshot cannot describe two steps. Run --step widen as plain SQL, and then --drizzle with no --step.',
    ]);
  if (others.length > 0)
    refuse([
      `${path} also changes ${others.join('; ')}. Name such a column with --table or --also. ${GENERATE_FIRST}`,
    ]);
  if (missing.length > 0 || changes.size === 0)
    refuse([`${path} does not change ${missing.join(', ') || 'any key'}. ${GENERATE_FIRST}`]);
}
