// A failed statement's error quotes its parameters, and the database quotes stored values. Neither may show a raw key.

/** What is known of the statement that failed. */
export interface FailedStatement {
  sql?: string;
  parameters?: readonly unknown[];
  /** The public id of each parameter that is a hidden key. */
  publicIds?: ReadonlyMap<unknown, string>;
}

export const HIDDEN = '<hidden>';

const KEY = String.raw`\d+|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|[\da-f]{24}|(?:[a-z_]+_)?[0-7][\da-z]{25}|(?:\\x[\da-f]+)+`;

/** Where PostgreSQL and MySQL quote values, with how they set them apart. */
const QUOTED_VALUES = [
  {
    values: /(?<=\) ?= ?\(|row contains \().*?(?=\)(?:[ .]|$))/gs,
    key: new RegExp(`(?<=^|, )(?:${KEY})(?=, |$)`, 'gi'),
  },
  {
    values: /(?<=entry '|record ').*(?=' (?:for|to) key|' would lead)/gs,
    key: new RegExp(`(?<=^|-)(?:${KEY})(?=-|$)|.*\\\\x.*`, 'gis'),
  },
  { values: /(?<=[Vv]alue "|\$\d{1,5} = ')[^"']*/g, key: new RegExp(`^(?:${KEY})$`, 'gi') },
];

/** Drivers and ORMs nest one another's errors under these names. */
const INNER = ['cause', 'driverError', 'meta', 'driverAdapterError'];
const PARAMETERS = ['parameters', 'params'];
const MAX_NESTING = 8;

/** Changes the error in place, so that its class and codes stay, and returns it. */
export function scrubError(error: unknown, statement: FailedStatement = {}, depth = 0): unknown {
  if (typeof error !== 'object' || error === null || depth > MAX_NESTING) return error;
  const parts = error as Record<string, unknown>;
  const { parameters, publicIds, sql } = statement;
  const shown = parameters?.map((each) => shownParameter(each, publicIds));

  for (const name of Object.getOwnPropertyNames(parts)) {
    const value = parts[name];
    if (INNER.includes(name)) scrubError(value, statement, depth + 1);
    else if (PARAMETERS.includes(name)) parts[name] = shownParameter(value, publicIds);
    // mysql2 keeps the statement with its values filled in.
    else if (name === 'sql' && typeof value === 'string') parts[name] = sql;
    else if (typeof value === 'string' && name !== 'query')
      Reflect.set(parts, name, scrubText(value, statement, shown));
  }
  return error;
}

function shownParameter(value: unknown, publicIds: FailedStatement['publicIds']): unknown {
  if (Array.isArray(value)) return value.map((each) => shownParameter(each, publicIds));
  return publicIds?.get(value) ?? value;
}

function scrubText(
  given: string,
  { parameters = [], publicIds }: FailedStatement,
  shown: unknown[] = [],
): string {
  const ids = new Map([...(publicIds ?? [])].map(([key, id]) => [`${key}`, id]));
  const others = new Set(parameters.map(String));
  // A value that the program sent as no key is its own. Any other that is shaped like a key may be one.
  const shownValue = (value: string) => ids.get(value) ?? (others.has(value) ? value : HIDDEN);

  let text = given.replace(`params: ${parameters}`, () => `params: ${shown}`);
  for (const { values, key } of QUOTED_VALUES)
    text = text.replace(values, (all) => all.replace(key, shownValue));
  return text;
}

/** Notes a key that is being sent. Two entities may have the same key in one statement. */
export function noteSentKey(publicIds: Map<unknown, string>, stored: unknown, id: string): void {
  publicIds.set(stored, (publicIds.get(stored) ?? id) === id ? id : HIDDEN);
}
