// Other writers may have stored a text key in another letter case. Such a key keeps its case in the program, and a
// statement that is given it asks the table which spelling it has. Nothing is remembered between statements.
import type { DataSource, ObjectLiteral } from 'typeorm';
import { onceFor, wrapMethod } from '../kit/index.js';
import { OrmUtils } from './internals.js';

/** Begins a parameter that stands for SQL. No key and no text of a user's can, since it is random. */
const MARK = `keyflake ${crypto.randomUUID()} `;
/** A UUID, an ObjectId, a ULID or a TypeID. */
const TEXT_KEY =
  /^([\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}|[\da-f]{24}|([a-z_]+_)?[0-7][\da-hjkmnp-tv-z]{25})$/i;

export const differsInCase = (a: unknown, b: unknown): a is string =>
  typeof a === 'string' &&
  typeof b === 'string' &&
  a !== b &&
  a.length === b.length &&
  a.toLowerCase() === b.toLowerCase();

/** A parameter that holds a key in its own spelling, and the SQL to put in its place. */
export const marked = (own: string, sql: string) => `${MARK}${own} ${sql}`;

/** `save` pairs objects with stored rows by their ids, and would insert a row that it did not recognise. */
export function compareIdsInAnyCase(): void {
  function isSame(a: unknown, b: unknown): boolean {
    if (typeof a !== 'object' || typeof b !== 'object' || a === null || b === null)
      return a === b || (differsInCase(a, b) && TEXT_KEY.test(a));
    const [first, second] = [a as ObjectLiteral, b as ObjectLiteral];
    if (first.constructor !== Object) return OrmUtils.deepCompare(first, second);
    const names = Object.keys(first);
    return (
      names.every((name) => isSame(first[name], second[name])) && names.length === Object.keys(second).length
    );
  }
  onceFor(OrmUtils, 'typeorm-compare-ids', () =>
    wrapMethod(OrmUtils, 'compareIds', (_, [a, b], compare) => compare(a, b) || (Boolean(a) && isSame(a, b))),
  );
}

const isMarked = (value: unknown): value is string => typeof value === 'string' && value.startsWith(MARK);

/** For a value that is compared here, or sent without TypeORM's builder. */
export const unmarked = (value: unknown) =>
  isMarked(value) ? value.slice(MARK.length).split(' ', 1)[0] : value;

export function inlineMarks({ driver }: DataSource): void {
  const inlined = (value: unknown) =>
    isMarked(value) ? () => value.slice(value.indexOf(' ', MARK.length)) : value;
  onceFor(driver, `typeorm-marks ${MARK}`, () =>
    wrapMethod<unknown, [string, ObjectLiteral?, unknown?]>(
      driver,
      'escapeQueryWithParameters',
      (_, args, escapeQuery) => {
        let [sql, parameters = {}] = args;
        for (const name in args[1]) {
          const value: unknown = parameters[name];
          if (!(Array.isArray(value) ? value.some(isMarked) : isMarked(value))) continue;
          if (parameters === args[1]) parameters = { ...parameters };
          parameters[name] = inlined(value);
          if (!Array.isArray(value)) continue;
          // A function is inlined only as a parameter by itself.
          const items = value.map((item, at) => [`${name}_keyflake_${at}`, inlined(item)] as const);
          Object.assign(parameters, Object.fromEntries(items), { [name]: value.map(unmarked) });
          sql = sql.replace(
            new RegExp(`:\\.\\.\\.${name}\\b`, 'g'),
            items.map(([each]) => `:${each}`).join(', '),
          );
        }
        return escapeQuery(sql, parameters, args[2]);
      },
    ),
  );
}
