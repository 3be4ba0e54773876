// The header of a script: what the user should know before running it.
import { columnLabel, familyOf, labelOf, type Table } from '../../adapters/catalog/catalog.js';
import { shellWord } from '../../src/shell-word.js';
import { probableReferences } from '../catalog/probable-references.js';
import { byTable, type Plan, tablesOf } from './plan.js';

/** Above either, a rewrite takes longer than most applications can wait. */
const LARGE = { rows: 1_000_000, bytes: 200_000_000 };

export function notesOf(plan: Plan, own: string[]): string[] {
  const { catalog, keys, widened, switched, step, to, isOnline } = plan;
  const { dialect } = catalog.reader;
  // PostgreSQL drops a default in place.
  const rewritten = [...new Set([...widened, ...(dialect === 'postgres' ? [] : switched)])];
  const isLarge = tablesOf(rewritten)
    .map(sizeOf)
    .some(({ rows, bytes }) => rows >= LARGE.rows || bytes >= LARGE.bytes);
  const heading = isOnline ? 'Rewritten while in use:' : 'Rewritten and locked:';
  return [
    `Moves ${keys.map(columnLabel).join(', ')} to ${to}s${step === 'all' ? '' : `: the ${step} step`}.`,
    rewritten.length > 0 ? heading : 'No table is rewritten.',
    ...byTable(rewritten).map(
      ([table, columns]) =>
        `  ${labelOf(table)} (${sizeInWords(table)}): ${columns.map(({ name }) => name).join(', ')}`,
    ),
    ...(isLarge && !isOnline && dialect !== 'sqlite'
      ? ['A table of over a million rows or 200 MB is locked for a long time. If it is in use, add --online.']
      : []),
    ...leftNarrow(plan),
    ...(!plan.runner &&
    !isOnline &&
    step !== 'widen' &&
    catalog.tables.some(({ name }) => name === '__drizzle_migrations')
      ? [
          'This database has Drizzle migrations. Use --drizzle: what drizzle-kit would write for this change fails, or empties the table.',
        ]
      : []),
    ...own,
    ...stepNotes(plan),
  ];
}

export function sizeOf(table: Table): { rows: number; bytes: number } {
  const family = familyOf(table);
  const leaves = family.filter(({ children }) => children.length === 0);
  return {
    rows: leaves.reduce((sum, { rows }) => sum + rows, 0),
    bytes: family.reduce((sum, { bytes = Number.NaN }) => sum + bytes, 0),
  };
}

export const inMegabytes = (bytes: number) => `${(bytes / 1e6).toFixed(1)} MB`;

function sizeInWords(table: Table): string {
  const { rows, bytes } = sizeOf(table);
  // Statistics read 0 until a table has been analysed.
  const count = rows > 0 ? `about ${Math.round(rows).toLocaleString('en-US')} rows` : 'no rows counted';
  return Number.isNaN(bytes) ? count : `${count}, ${inMegabytes(bytes)}`;
}

function leftNarrow({ catalog, related, step, to }: Plan): string[] {
  if (related.length === 0 || (step === 'switch' && to === 'ticket')) return [];
  const known = new Set(related);
  const found = probableReferences(catalog).filter(
    ({ column, key }) => !known.has(column) && !column.type.startsWith('bigint') && (!key || known.has(key)),
  );
  if (found.length === 0) return [];
  return [
    'LEFT NARROW, though they probably hold these ids with no foreign key:',
    ...found.map(({ column, reason }) => `  ${columnLabel(column)}: ${reason}`),
    'Write this again with those that do:',
    `  --also ${found.map(({ column }) => shellWord(columnLabel(column))).join(' ')}`,
  ];
}

/** The steps of a move, as docs/guide/moving-a-table.md has them, and which of them this script is. */
function stepNotes({ step, to, headroom, catalog, isOnline, default: hasDefault }: Plan): string[] {
  if (to === 'uuidv7') return [];
  const outcome = hasDefault
    ? 'After this, the database gives a key to each row that brings none.'
    : 'After this, a writer that brings no key fails.';
  const isOnlyWidening = step === 'widen' || (isOnline && !hasDefault);
  if (!isOnlyWidening)
    return [
      outcome,
      step === 'switch'
        ? 'This is step 4 of 4. Run it only when every process reads wide keys, and no old writer is left.'
        : 'Before this, every process must read these keys as 64 bits. For a rolling deploy, begin with --step widen.',
    ];
  const isPostgres = catalog.reader.dialect === 'postgres';
  const ceiling = `They have ${headroom.toLocaleString('en-US')} more numbers (--headroom) from the SQL of --step widen on, and then fail.`;
  const beside = isPostgres
    ? `Old writers may run beside it.${to === 'ticket' ? ` ${ceiling}` : ''}`
    : 'NOT beside old writers: each new key would move AUTO_INCREMENT in among the new keys. Stop them, and do step 4 first.';
  return [
    'This is step 1 of 4. Keep to the order: code that reads a large key as a number rounds it, or fails.',
    '  1. Widen. Way back: none is needed.',
    '  2. Deploy code that reads wide keys and still lets the database number them, with new connections. Way back: the old release.',
    `  3. Deploy keyflake. ${beside} Way back: the release of step 2, and never the one before.`,
    '  4. Run --step switch. Way back: give the column its numbering again (see "The way back" in docs/guide/moving-a-table.md), and then the release of step 2.',
  ];
}
