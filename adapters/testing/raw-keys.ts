// Finds a raw key that a program has put into a response by hand: in a slug, a token or JSON.
import { AssertionError } from 'node:assert';
import { KeyflakeError } from '../../src/errors.js';
import { invalidOption } from '../../src/input/options.js';
import { isNamedLikeId, namesRow } from '../catalog/probable-references.js';
import { testKeyMakers } from '../kit/sources/test-hook.js';

/** A key of this many characters is found anywhere. A shorter one could be a count, so it is found only where an id would stand. */
const UNMISTAKABLE_LENGTH = 7;
/** A token may hold JSON that holds a cursor. */
const MAX_ENCODINGS = 4;

const DATES =
  /\d{4}-\d\d-\d\d(?:[T ][\d:.]+(?:Z|[+-]\d\d:?\d\d)?)?|\b\d\d?:\d\d(?::\d\d)?|\d+(?:\.\d+)+(?::\d+)?/g;
/** Runs of random characters, such as a public id or a signature, in which a digit means nothing. */
const RANDOM_TEXT = /(?=[\w-]*[A-Z])(?=[\w-]*[a-z])[\w-]{22,}|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/g;
/** `hello-7`, `/users/7`, `User:7` and `?userId=7`. */
const NUMBER_IN_NAME = /(?<=[-_/:#]|id=)\d+(?![a-z\d])|^\d+(?=[-_][a-z])/gi;

/**
 * Fails if a response shows a key that was made or hidden under `useTestKeys`. It looks through objects and text,
 * and decodes JSON, URLs and base64, as in a JWT or a cursor. `keys` is the result of `useTestKeys` or of `keysOf`.
 *
 * @example
 * assertNoRawKeys(keys, await response.json());
 */
export function assertNoRawKeys(keys: object, response: unknown): void {
  if (typeof keys !== 'object' || keys === null || !('toPublic' in keys || 'restore' in keys))
    throw invalidOption('keys', keys, 'the result of useTestKeys() or keysOf()');
  if (response instanceof Response || response instanceof Promise)
    throw invalidOption('The response', response, 'its body, awaited');
  if (testKeyMakers.length === 0)
    throw new KeyflakeError(
      'NOT_SET_UP',
      'assertNoRawKeys() knows no keys. Call useTestKeys() before the rows are made or read.',
    );

  const search = new Search(new Map(testKeyMakers.flatMap(({ rawKeys }) => [...rawKeys])));
  search.inValue(response, 'the response', 0);
  if (search.found.size > 0) throw new AssertionError({ message: [...search.found].join('\n') });
}

class Search {
  readonly found = new Set<string>();
  private readonly seen = new Set<object>();
  private readonly longKeys: string[];

  /** `labels` has the field of each raw key. */
  constructor(private readonly labels: Map<string, string>) {
    this.longKeys = [...labels.keys()].filter(({ length }) => length >= UNMISTAKABLE_LENGTH);
  }

  inValue(value: unknown, path: string, encodings: number): void {
    if (typeof value === 'number' || typeof value === 'bigint' || typeof value === 'string') {
      // A snowflake that has been through a number still tells its time.
      for (const key of typeof value === 'number' ? this.longKeys : [])
        if (Number(key) === value) this.report(key, path);
      this.inText(`${value}`, path, encodings);
    } else if (typeof value === 'object' && value !== null && !this.seen.has(value)) {
      this.seen.add(value);
      this.inObject(value, path, encodings);
    }
  }

  private inObject(value: object, path: string, encodings: number): void {
    if (value instanceof Uint8Array) this.inText(Buffer.from(value).toString(), path, encodings);
    else if (Array.isArray(value) || value instanceof Set)
      for (const item of value) this.inValue(item, path, encodings);
    else if ('toJSON' in value && typeof value.toJSON === 'function')
      this.inValue(value.toJSON(), path, encodings);
    else {
      const isMap = value instanceof Map || value instanceof Headers;
      const fields: [unknown, unknown][] = isMap ? [...value] : Object.entries(value);
      if (value instanceof Error) fields.push(['message', value.message]);
      for (const [name, each] of fields) {
        this.inText(`${name}`, `a name in ${path}`, MAX_ENCODINGS);
        this.inValue(each, `${path}.${name}`, encodings);
      }
    }
  }

  private inText(text: string, path: string, encodings: number): void {
    const folded = text.toLowerCase();
    for (const key of this.longKeys) if (folded.includes(key.toLowerCase())) this.report(key, path);

    const name = path.slice(path.lastIndexOf('.') + 1);
    if (isNamedLikeId(name) || namesRow(name) || /^(sub|.*cursor|after|before)$/i.test(name))
      this.report(text, path);
    const json = encodings < MAX_ENCODINGS ? parsedJson(text) : undefined;
    if (json) this.inValue(json, path, encodings + 1);
    else {
      for (const [number] of text.replace(DATES, '').replace(RANDOM_TEXT, '').matchAll(NUMBER_IN_NAME))
        this.report(number, path);
      for (const inner of encodings < MAX_ENCODINGS ? decodings(text) : [])
        this.inText(inner, path, encodings + 1);
    }
  }

  private report(text: string, path: string): void {
    const label = this.labels.get(text);
    if (label) this.found.add(`The raw key ${text} of ${label} shows in ${path}.`);
  }
}

function parsedJson(text: string): object | undefined {
  try {
    return /^\s*[[{]/.test(text) ? JSON.parse(text) : undefined;
  } catch {
    return undefined;
  }
}

/** The readable texts that parts of this one encode. */
function decodings(text: string): string[] {
  const inUrl = text.replace(/%([\da-f]{2})/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));
  const inBase64 = (text.match(/[\w+-]{8,}|[\w+-]{2,}(?==+$)/g) ?? []).map((run) =>
    Buffer.from(run, 'base64').toString(),
  );
  return [inUrl, ...inBase64].filter((each) => each !== text && /^[ -~\p{L}]+$/u.test(each));
}
