// Reads several lists from a database's catalog in one statement, so that a slow link is crossed once.
import { groupBy } from '../../src/groups.js';
import { type SqlSession, valuesOfRows } from '../sql/session.js';
import { DIALECTS } from '../stores/dialects/index.js';
import { textOf } from '../stores/statements.js';

export type CatalogSession = Pick<SqlSession, 'dialect' | 'query'>;

/** What to read: one table, by the name that a statement would give it, or else all. */
export interface Selection {
  only?: { schema?: string; table: string };
  /** With `only`: also the foreign keys that refer to it, which take longer to find. */
  withReferrers?: boolean;
  /** MySQL, without `only`: the databases. */
  schemas?: string[];
}

/** An expression for each field, and the rest of a SELECT. Rows are sorted by the field `position`, if there is one. */
interface List {
  fields: Record<string, string>;
  from: string;
}

/** All values are text, so that no integer is rounded. A null is absent. */
type RowsOf<Of extends List | undefined> = Record<keyof NonNullable<Of>['fields'], string>[];

const JSON_OBJECT = { postgres: 'json_build_object', mysql: 'JSON_OBJECT', sqlite: 'json_object' };

/** An expression that gives "1" for true, and null for false. */
export const flag = (condition: string) => `CASE WHEN ${condition} THEN 1 END`;

export async function readLists<Lists extends Record<string, List | undefined>>(
  session: CatalogSession,
  lists: Lists,
): Promise<{ [Name in keyof Lists]: RowsOf<Lists[Name]> }> {
  const asText = (value: string) => `CAST(${value} AS ${DIALECTS[session.dialect].textCast})`;
  const selects = Object.entries(lists).flatMap(([list, parts]) => {
    if (!parts) return [];
    const pairs = Object.entries(parts.fields).map(([name, value]) => `'${name}', ${asText(value)}`);
    const row = `${JSON_OBJECT[session.dialect]}('list', '${list}', ${pairs.join(', ')})`;
    return `SELECT ${asText(row)} AS facts FROM ${parts.from}`;
  });
  const answer = valuesOfRows(await session.query(selects.join('\nUNION ALL '), []), 1);
  const rows = answer.map(
    ([text]): Record<string, string> => JSON.parse(textOf(text), (_, value) => value ?? undefined),
  );
  rows.sort((a, b) => Number(a.position ?? 0) - Number(b.position ?? 0));
  const byList = groupBy(rows, ({ list }) => list);
  const entries = Object.keys(lists).map((list) => [list, byList.get(list) ?? []]);
  return Object.fromEntries(entries);
}
