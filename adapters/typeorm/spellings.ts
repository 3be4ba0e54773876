// TypeORM tells rows apart by one spelling of a key, and other writers may have stored another. So each other
// spelling that passes by is noted, and a statement asks the table which of the two it has.
import type { DataSource, ObjectLiteral } from 'typeorm';
import { onceFor, wrapMethod } from '../kit/index.js';

const MAX_KEPT = 200_000;
/** Begins a parameter that stands for SQL. No key and no text of a user's can, since it is random. */
const MARK = `keyflake ${crypto.randomUUID()} `;

export class OtherSpellings {
  /** By our own spelling; the most recently seen last. */
  private readonly seen = new Map<string, string>();

  constructor(private readonly lookUp: (other: string) => string | undefined) {}

  note(other: unknown, own: unknown): void {
    if (
      other === own ||
      typeof other !== 'string' ||
      typeof own !== 'string' ||
      other.toLowerCase() !== own.toLowerCase()
    )
      return;
    this.seen.delete(own);
    this.seen.set(own, other);
    if (this.seen.size > MAX_KEPT) this.seen.delete(this.seen.keys().next().value as string);
  }

  /** The key or, if it has been seen in another spelling, a mark that holds it and the SQL to put in its place. */
  parameter(own: string): string {
    const other = this.seen.get(own);
    const sql = other && this.lookUp(other);
    return sql ? `${MARK}${own} ${sql}` : own;
  }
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
