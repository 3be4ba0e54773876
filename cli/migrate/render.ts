import { columnLabel, groupBy, labelOf, type Table } from '../catalog/catalog.js';
import type { Plan, Script } from './plan.js';

/** What the user should know before running it. */
export function notesOf(plan: Plan, script: Script): string[] {
  const { catalog, keys, widened, switched, step, to } = plan;
  const { dialect } = catalog.reader;
  // PostgreSQL drops a default in place.
  const rewritten = groupBy(
    new Set([...widened, ...(dialect === 'postgres' ? [] : switched)]),
    ({ table }) => table,
  );
  const sizeOf = (table: Table) => {
    const family = catalog.tables.filter((each) => isWithin(each, table));
    const rows = family.reduce(
      (sum, each) => sum + (catalog.tables.some(({ parent }) => parent === each) ? 0 : each.rows),
      0,
    );
    const megabytes = family.reduce((sum, each) => sum + (each.bytes ?? Number.NaN), 0) / 1e6;
    // Statistics read 0 until a table has been analysed.
    const count = rows > 0 ? `about ${Math.round(rows).toLocaleString('en-US')} rows` : 'no rows counted';
    return `${count}${Number.isNaN(megabytes) ? '' : `, ${megabytes.toFixed(1)} MB`}`;
  };
  return [
    `Moves ${keys.map(columnLabel).join(', ')} to ${to}s${step === 'all' ? '' : `: the ${step} step`}.`,
    rewritten.size > 0 ? 'Rewritten and locked:' : 'No table is rewritten.',
    ...[...rewritten].map(
      ([table, columns]) =>
        `  ${labelOf(table)} (${sizeOf(table)}): ${columns.map(({ name }) => name).join(', ')}`,
    ),
    ...script.notes,
    writersNote(plan),
  ];
}

const isWithin = (table: Table | undefined, root: Table): boolean =>
  table !== undefined && (table === root || isWithin(table.parent, root));

function writersNote({ step, to, headroom, catalog, default: hasDefault }: Plan): string {
  if (hasDefault) return 'After this, the database gives a key to each row that brings none.';
  if (step !== 'widen') return 'After this, a writer that brings no key fails.';
  if (catalog.reader.dialect !== 'postgres')
    return 'Old writers may go on after this, but NOT beside new ones: each new key would move AUTO_INCREMENT in among the new keys. Stop them, run --step switch, then start the new ones.';
  const limit =
    to === 'ticket'
      ? ` The old ones have ${headroom.toLocaleString('en-US')} more numbers (--headroom), and then fail.`
      : '';
  return `Old and new writers may then run side by side.${limit} When the old ones are gone, run --step switch.`;
}

/** A line break in a name must not end the comment. */
const comments = (notes: string[], mark: string) =>
  notes.map((note) => `${mark} ${note.replace(/[\r\n\u2028\u2029]/g, ' ')}\n`).join('');

export function asSql(
  notes: string[],
  { before = [], after = [], statements, isTransactional }: Script,
): string {
  const all = [...before, ...(isTransactional ? ['BEGIN', ...statements, 'COMMIT'] : statements), ...after];
  // A statement of the user's may end in a comment.
  return `${comments(notes, '--')}\n${all.map((statement) => `${statement}${/--[^\n]*$/.test(statement) ? '\n' : ''};`).join('\n')}`;
}

/** TypeORM brings the transaction, and turns SQLite's foreign keys off around it. */
export function asTypeorm(notes: string[], { statements }: Script, className: string): string {
  return `import type { MigrationInterface, QueryRunner } from 'typeorm';

${comments(notes, '//')}export class ${className} implements MigrationInterface {
  name = '${className}';

  async up(queryRunner: QueryRunner): Promise<void> {
${statements.map((statement) => `    await queryRunner.query(${JSON.stringify(statement)});`).join('\n')}
  }

  async down(): Promise<void> {
    throw new Error('The new keys may not fit the old columns. Restore a backup instead.');
  }
}`;
}
