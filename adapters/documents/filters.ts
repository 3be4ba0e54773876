import type { Document } from 'mongodb';
import type { CollectionKeys } from './collection-keys.js';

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
export type Casts = Pick<CollectionKeys, 'shape' | 'cast' | 'spellings'>;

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
      : matching(keys.spellings(name, cast[name]));
  }
  for (const name of COMBINATORS) {
    if (Array.isArray(cast[name])) cast[name] = cast[name].map((clause) => castFilter(keys, clause));
  }
  return cast;
}

const matching = (spellings: unknown[]) => (spellings.length > 1 ? { $in: spellings } : spellings[0]);

function castOperators(keys: Casts, field: string, operators: Document): Document {
  const cast = { ...operators };
  const isText = keys.shape.keys.get(field)?.storedType === 'string';
  for (const [name, operand] of Object.entries(operators)) {
    // A bound need not be an id: -1 and MaxKey are fine as they are, and so is any text for a text key.
    const isSuspectBound =
      BOUNDS.includes(name) &&
      (typeof operand === 'string'
        ? !isText || /^[\w-]{16,}$/.test(operand)
        : (isText && typeof operand === 'bigint') ||
          (typeof operand === 'number' && operand > Number.MAX_SAFE_INTEGER && Number.isFinite(operand)));
    if (name === '$not' && isOperators(operand)) cast[name] = castOperators(keys, field, operand);
    else if (isSuspectBound) cast[name] = keys.spellings(field, operand).at(-1);
    else if (Object.hasOwn(MATCHES, name)) {
      const spellings = [operand].flat().flatMap((id) => keys.spellings(field, id));
      const asList = MATCHES[name] as string;
      if (Array.isArray(operand)) cast[name] = spellings;
      else if (spellings.length === 1 || asList in operators) cast[name] = spellings.at(-1);
      else {
        delete cast[name];
        cast[asList] = spellings;
      }
    }
  }
  return cast;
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
