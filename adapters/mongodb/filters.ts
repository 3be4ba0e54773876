import type { Document } from 'mongodb';
import type { CollectionKeys } from './collection-keys.js';

const COMPARISONS = ['$eq', '$ne', '$gt', '$gte', '$lt', '$lte', '$in', '$nin'];
const COMBINATORS = ['$and', '$or', '$nor'];

function isOperators(value: unknown): value is Document {
  return typeof value === 'object' && value !== null && (Object.keys(value)[0]?.startsWith('$') ?? false);
}

/** A copy of the filter in which each `_id` has the collection's type. */
export function castFilter(keys: CollectionKeys, filter: Document): Document {
  if (typeof filter !== 'object' || filter === null || filter._bsontype || filter instanceof Map)
    return filter;
  const castOperand = (operand: unknown) =>
    Array.isArray(operand) ? operand.map((id) => keys.cast(id)) : keys.cast(operand);
  const castOperators = (operators: Document) =>
    Object.fromEntries(
      Object.entries(operators).map(([name, operand]) => [
        name,
        COMPARISONS.includes(name) ? castOperand(operand) : operand,
      ]),
    );
  const cast = { ...filter };
  if ('_id' in cast) cast._id = isOperators(cast._id) ? castOperators(cast._id) : keys.cast(cast._id);
  for (const name of COMBINATORS) {
    if (Array.isArray(cast[name])) cast[name] = cast[name].map((clause) => castFilter(keys, clause));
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
