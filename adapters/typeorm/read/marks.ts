// A transformer can give TypeORM only a value. A marked parameter also tells the code that sends the statement what it
// stands for: SQL that finds a key's stored letter case, or a public id that an error may show in its place.

import type { DataSource, ObjectLiteral } from 'typeorm';
import { noteSentKey, onceFor, releaseWide } from '../../kit/index.js';
import { PATCHES } from '../patches/table.js';

const { MARK, idsOfBytes, idsByParameters } = releaseWide('typeorm-marks', () => ({
  /** No key and no text of a user's can begin with this, since it is random. */
  MARK: `keyflake ${crypto.randomUUID()} `,
  idsOfBytes: new WeakMap<object, string>(),
  idsByParameters: new WeakMap<object, Map<unknown, string>>(),
}));

/** `text` and `bigint` say how a public key is sent. */
type Kind = 'sql' | 'text' | 'bigint';

const isMarked = (value: unknown): value is string => typeof value === 'string' && value.startsWith(MARK);

function partsOf(marked: string) {
  const [kind, key = ''] = marked.slice(MARK.length).split(' ', 2) as [Kind, string];
  return { kind, key, rest: marked.slice(MARK.length + kind.length + key.length + 2) };
}

/** A key in its own letter case, and the SQL to put in its place. */
export const markedAsSql = (key: string, sql: string) => `${MARK}sql ${key} ${sql}`;

export function markedAsPublic(key: string | bigint | Buffer, id: string): string | Buffer {
  if (typeof key !== 'object') return `${MARK}${typeof key === 'bigint' ? 'bigint' : 'text'} ${key} ${id}`;
  idsOfBytes.set(key, id);
  return key;
}

/** Whether a key has been through its column's transformer. */
export const isConverted = (value: unknown) => isMarked(value) || idsOfBytes.has(value as object);

/** For a value that is compared here, or sent without TypeORM's builder. */
export const unmarked = (value: unknown) => (isMarked(value) ? partsOf(value).key : value);

/** A parameter as the user gave it. */
export function asGiven(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(asGiven);
  if (!isMarked(value)) return idsOfBytes.get(value as object) ?? value;
  const { kind, key, rest } = partsOf(value);
  return kind === 'sql' ? key : rest;
}

/** The public ids behind the parameters of a statement. */
export const publicIdsIn = (parameters: unknown) => idsByParameters.get(parameters as object);

const hasMarks = (value: unknown) => (Array.isArray(value) ? value.some(isConverted) : isConverted(value));

/** Takes the marks off as each statement is rendered. */
export function resolveMarks({ driver }: DataSource): void {
  onceFor(driver, 'typeorm-marks', () =>
    PATCHES.wrap<unknown, [string, ObjectLiteral?, unknown?], [string, unknown[]]>(
      driver,
      'Driver.escapeQueryWithParameters',
      (_, [sql, given = {}, native], render) => {
        const statement = { sql, parameters: { ...given }, publicIds: new Map<unknown, string>() };
        for (const name in given) if (hasMarks(given[name])) resolve(statement, name);
        const rendered = render(statement.sql, statement.parameters, native);
        idsByParameters.set(rendered[1], statement.publicIds);
        return rendered;
      },
    ),
  );
}

function resolve(
  statement: { sql: string; parameters: ObjectLiteral; publicIds: Map<unknown, string> },
  name: string,
): void {
  const { parameters, publicIds } = statement;
  function sent(value: unknown): unknown {
    if (!isConverted(value)) return value;
    const parts = isMarked(value) ? partsOf(value) : undefined;
    // TypeORM inlines what a function returns.
    if (parts?.kind === 'sql') return () => parts.rest;
    const stored = parts?.kind === 'bigint' ? BigInt(parts.key) : unmarked(value);
    noteSentKey(publicIds, stored, asGiven(value) as string);
    return stored;
  }

  const given: unknown = parameters[name];
  const items = [given].flat().map(sent);
  parameters[name] = Array.isArray(given) ? items : items[0];
  if (!Array.isArray(given) || !items.some((item) => typeof item === 'function')) return;

  // A function is inlined only as a parameter by itself.
  const names = items.map((_, at) => `${name}_keyflake_${at}`);
  for (const [at, each] of names.entries()) parameters[each] = items[at];
  parameters[name] = given.map(unmarked);
  statement.sql = statement.sql.replace(
    new RegExp(`:\\.\\.\\.${name}\\b`, 'g'),
    names.map((each) => `:${each}`).join(', '),
  );
}
