import type { Document } from 'mongodb';
import type { CollectionKeys } from './collection-keys.js';

const MATCHES = ['$eq', '$ne', '$in', '$nin'];
const BOUNDS = ['$gt', '$gte', '$lt', '$lte'];
const COMBINATORS = ['$and', '$or', '$nor'];

function isOperators(value: unknown): value is Document {
  return typeof value === 'object' && value !== null && (Object.keys(value)[0]?.startsWith('$') ?? false);
}

/** A copy of the filter in which each `_id` has the collection's type. */
export function castFilter(keys: CollectionKeys, filter: Document): Document {
  if (typeof filter !== 'object' || filter === null || filter._bsontype || filter instanceof Map)
    return filter;
  const cast = { ...filter };
  if ('_id' in cast) cast._id = isOperators(cast._id) ? castOperators(keys, cast._id) : keys.cast(cast._id);
  for (const name of COMBINATORS) {
    if (Array.isArray(cast[name])) cast[name] = cast[name].map((clause) => castFilter(keys, clause));
  }
  return cast;
}

function castOperators(keys: CollectionKeys, operators: Document): Document {
  const cast = { ...operators };
  for (const [name, operand] of Object.entries(operators)) {
    // A bound need not be an id: -1 and MaxKey are fine as they are.
    const isSuspectBound =
      BOUNDS.includes(name) &&
      (typeof operand === 'string' ||
        (typeof operand === 'number' && operand > Number.MAX_SAFE_INTEGER && Number.isFinite(operand)));
    if (MATCHES.includes(name) || isSuspectBound)
      cast[name] = Array.isArray(operand) ? operand.map((id) => keys.cast(id)) : keys.cast(operand);
  }
  return cast;
}

/** The `_id` that the server would give a document upserted under this filter, if the filter fixes one. */
export function pinnedId(filter: Document | undefined): unknown {
  const { _id: id, $and: all = [], $or: any = [] } = filter ?? {};
  if (isOperators(id)) {
    if ('$eq' in id) return id.$eq ?? null;
    if (id.$in?.length === 1) return id.$in[0] ?? null;
  } else if (filter && '_id' in filter) {
    return id ?? null;
  }
  return [...all, ...(any.length === 1 ? any : [])].map(pinnedId).find((pinned) => pinned !== undefined);
}
