// Gives each key in a filter or a pipeline the type in which it is stored.
import type { Document } from 'mongodb';
import { isRounded } from '../../../src/input/integer-id.js';
import type { CollectionKeys } from '../collection-keys.js';

/** Each operator of equality, with its form for a list. */
const MATCHES: Record<string, string> = { $eq: '$in', $ne: '$nin', $in: '$in', $nin: '$nin' };
const BOUNDS = ['$gt', '$gte', '$lt', '$lte'];
const COMBINATORS = ['$and', '$or', '$nor'];
/** After any other stage, a field may no longer hold the collection's keys. */
const KEEPS_FIELDS = [
  '$match',
  '$sort',
  '$limit',
  '$skip',
  '$sample',
  '$unwind',
  '$lookup',
  '$geoNear',
  '$search',
];

function isOperators(value: unknown): value is Document {
  return typeof value === 'object' && value !== null && (Object.keys(value)[0]?.startsWith('$') ?? false);
}

/** What a filter needs to know of a collection's keys. */
export type Casts = Pick<CollectionKeys, 'shape' | 'cast' | 'letterCases'>;

/** A copy of the filter in which each key has its field's type. */
export function castFilter(keys: Casts, filter: Document): Document {
  if (typeof filter !== 'object' || filter === null || filter._bsontype || filter instanceof Map)
    return filter;
  // A Mongoose document is sent as what its toBSON gives.
  const cast: Document = { ...(typeof filter.toBSON === 'function' ? filter.toBSON() : filter) };
  for (const name of keys.shape.keys.keys()) {
    if (!(name in cast)) continue;
    cast[name] = isOperators(cast[name])
      ? castOperators(keys, name, cast[name])
      : matching(keys.letterCases(name, cast[name]));
  }
  for (const name of COMBINATORS) {
    if (Array.isArray(cast[name])) cast[name] = cast[name].map((clause) => castFilter(keys, clause));
  }
  return cast;
}

const matching = (letterCases: unknown[]) => (letterCases.length > 1 ? { $in: letterCases } : letterCases[0]);

function castOperators(keys: Casts, field: string, operators: Document): Document {
  const cast = { ...operators };
  const isText = keys.shape.keys.get(field)?.storedType === 'string';
  for (const [name, operand] of Object.entries(operators)) {
    if (name === '$not' && isOperators(operand)) cast[name] = castOperators(keys, field, operand);
    else if (BOUNDS.includes(name) && boundNeedsCast(operand, isText))
      cast[name] = keys.letterCases(field, operand).at(-1);
    else if (Object.hasOwn(MATCHES, name)) {
      const ids = [operand].flat().flatMap((id) => keys.letterCases(field, id));
      setMatch(cast, name, ids, operators);
    }
  }
  return cast;
}

/** A bound need not be an id: -1 and MaxKey are fine as they are, and so is any short text for a text key. */
function boundNeedsCast(bound: unknown, isText: boolean): boolean {
  if (typeof bound === 'string') return !isText || /^[\w-]{16,}$/.test(bound);
  return typeof bound === 'bigint' ? isText : isRounded(bound) && bound > 0;
}

/** One id that may be stored in two letter cases turns `$eq` into `$in`, unless the filter has that already. */
function setMatch(cast: Document, name: string, ids: unknown[], given: Document): void {
  const asList = MATCHES[name] as string;
  if (Array.isArray(given[name])) cast[name] = ids;
  else if (ids.length === 1 || asList in given) cast[name] = ids.at(-1);
  else {
    delete cast[name];
    cast[asList] = ids;
  }
}

export function keepsFields(stages: Document[]): boolean {
  return stages.every((stage) => KEEPS_FIELDS.includes(Object.keys(stage ?? {})[0] ?? ''));
}

export function castPipeline(keys: CollectionKeys, stages: Document[]): Document[] {
  if (!Array.isArray(stages)) return stages;
  return stages.map((stage, at) =>
    stage?.$match && keepsFields(stages.slice(0, at)) ? { $match: castFilter(keys, stage.$match) } : stage,
  );
}

/** The value that the server would give a field of a document upserted under this filter, if the filter fixes one. */
export function pinnedValue(filter: Document | undefined, name: string): unknown {
  const { [name]: value, $and: all = [], $or: any = [] } = filter ?? {};
  if (isOperators(value)) {
    if ('$eq' in value) return value.$eq ?? null;
    if (value.$in?.length === 1) return value.$in[0] ?? null;
  } else if (filter && name in filter) {
    return value ?? null;
  }
  return [...all, ...(any.length === 1 ? any : [])]
    .map((clause) => pinnedValue(clause, name))
    .find((pinned) => pinned !== undefined);
}
