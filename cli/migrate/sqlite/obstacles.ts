// What would give wrong rows, or refuse the new keys, once a table has been copied.
import type { Column, Table } from '../../../adapters/catalog/catalog.js';
import { LARGEST_SNOWFLAKE, type Plan } from '../plan.js';
import { mentions } from '../user-code.js';
import { checksIn } from './definition.js';
import { type Entry, name } from './sql.js';

/** Once the key is a bigint, the rowid is another number. */
export function rowidUsers(mentioning: Entry[], { table, isAuto }: Column): string[] {
  const ROWID = /\b(rowid|_rowid_|oid)\b/gi;
  const isOwnColumn = (word: string) =>
    table.columns.some((column) => column.name.toLowerCase() === word.toLowerCase());
  function usesRowid({ type, owner, body }: Entry): boolean {
    if (type === 'table') {
      const isIndexOfContent = /^CREATE VIRTUAL[\s\S]*\bcontent\s*=/i.test(body);
      return isIndexOfContent && !/content_rowid\s*=\s*\W?(?!(rowid|_rowid_|oid)\b)\w/i.test(body);
    }
    // A trigger that feeds a full-text index names the rowid of that index, which is no matter here.
    const ownsRows = owner.toLowerCase() === table.name.toLowerCase();
    const statements = body.replace(/\binto\s+[^\s(]+\s*\([^)]*\)/gi, ' ').split(/;|\bBEGIN\b/i);
    const suspect = statements.filter(
      (each) =>
        mentions(each, table.name) || (ownsRows && /\b(new|old)\s*\.\s*(rowid|_rowid_|oid)\b/i.test(each)),
    );
    return (suspect.join(' ').match(ROWID) ?? []).some((word) => !isOwnColumn(word));
  }
  return mentioning
    .filter((entry) => isAuto && usesRowid(entry))
    .map((entry) => `${entry.name} relies on the rowid of ${table.name}; make it use the key's name first.`);
}

export async function brokenChecks(
  { catalog, related, to }: Plan,
  definitionOf: (table: Table) => string,
): Promise<string[]> {
  const problems: string[] = [];
  for (const column of to === 'snowflake' ? related : []) {
    const row = column.table.columns.map(
      (each) => `${each === column ? LARGEST_SNOWFLAKE : 'NULL'} AS ${name(each.name)}`,
    );
    for (const check of checksIn(definitionOf(column.table)).filter((each) => mentions(each, column.name))) {
      const holdsFor = async (values: string) =>
        (
          await catalog.reader.all<'v'>(
            `SELECT ${check} AS v FROM (SELECT ${values}) AS ${name(column.table.name)}`,
          )
        )[0]?.v !== '0';
      if (!(await holdsFor(row.join())) && (await holdsFor(row.join().replace(LARGEST_SNOWFLAKE, '1'))))
        problems.push(`CHECK ${check} of ${column.table.name} would refuse a snowflake; change it first.`);
    }
  }
  return problems;
}
