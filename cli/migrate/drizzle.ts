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
  ddl?: { entityType: string; table?: string; schema?: string; name: string }[];
}

export interface DrizzleMigration {
  path: string;
  /** What differs from the migration before. */
  changes: Parts;
  isSigned: boolean;
}

const GENERATE_FIRST =
  'Declare the new keys in the schema, and nothing else; run "drizzle-kit generate"; then run this before you migrate.';
const OWN_FIELDS = ['id', 'prevId', 'prevIds', '_meta', 'renames', 'internal', 'tables', 'ddl', 'version'];

export function newestDrizzleMigration(folder: string): DrizzleMigration {
  const [previous, newest] = migrationsIn(folder).slice(-2);
  if (!previous || !newest)
    refuse([`${folder} does not hold two migrations of drizzle-kit's. ${GENERATE_FIRST}`]);
  const [before, after] = [previous, newest].map((each) => partsOf(each?.snapshot as string)) as [
    Parts,
    Parts,
  ];
  const names = [...new Set([...before.keys(), ...after.keys()])];
  const changes = new Map(
    names.filter((name) => before.get(name) !== after.get(name)).map((name) => [name, after.get(name) ?? '']),
  );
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

function partsOf(path: string): Parts {
  const snapshot = JSON.parse(readFileSync(path, 'utf8')) as Snapshot;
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
  for (const part of snapshot.ddl ?? [])
    add(
      part.entityType === 'columns'
        ? `${part.table}.${part.name}`
        : `${part.name}, of the ${part.entityType}`,
      part,
    );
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
