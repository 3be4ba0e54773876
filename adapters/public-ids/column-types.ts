// Which columns could hold a hidden key. Only their names and types are asked, never their values.
import { isNamedLikeId, namesRow } from '../catalog/probable-references.js';
import type { KeyField } from '../kit/declare/field.js';

const FAMILIES = {
  int64: /^(bigint|int8|int64|bigserial|serial8|long\b|unsigned big)/,
  integer: /^((tiny|small|medium)?(int|serial)(eger|2|4|32)?|number|numeric|decimal)\b/,
  json: /json|mixed/,
  objectid: /^objectid/,
  uuid: /^(uuid|uniqueidentifier)/,
  bytes: /blob|bytea|binary|bytes|buffer/,
  text: /char|text|string|simple-array/,
};

type Family = keyof typeof FAMILIES;

/** `type` is the name that the database or the library has for it. */
export function familyOf(type: string | undefined): Family | undefined {
  const name = type?.toLowerCase() ?? '';
  return (Object.keys(FAMILIES) as Family[]).find((family) => FAMILIES[family].test(name));
}

/** The families of the columns in which a program would keep this key. */
export function familiesOf({ spec, facts }: KeyField): Family[] {
  const isText = !spec.isPublic && !facts.wrap && (facts.as === 'string' || facts.as === 'padded');
  const usual: Family[] = isText || facts.isText ? ['text'] : [];
  if (facts.isBinary || facts.as === 'bytes') usual.push('bytes');
  if (spec.type === 'integer') return [...usual, 'int64', 'integer'];
  return spec.type === 'uuid' ? [...usual, 'uuid', 'text'] : [...usual, 'text'];
}

/** `hidden` holds the families of all the hidden keys. */
export function couldHoldKey(name: string, type: string | undefined, hidden: ReadonlySet<Family>): boolean {
  const family = familyOf(type);
  if (family === 'json' || family === 'objectid') return true;
  if (!family || !hidden.has(family)) return false;
  return family === 'int64' || isNamedLikeId(name) || (family !== 'text' && namesRow(name));
}

/** What `typeof` says of a key in its property. */
export function javaScriptTypeOf({ facts: { as } }: KeyField): string {
  return as === 'padded' ? 'string' : as;
}
