// Reads the largest key of a collection, for a counter to start above.
import type { Collection, Document } from 'mongodb';
import type { ColumnAddress, Scope, StoredKeys } from '../../kit/index.js';
import { typeOf } from '../declare/document-key.js';
import type { Driver } from '../patches/table.js';

const PRIMARY_BIGINTS = { useBigInt64: true, readPreference: 'primary' } as const;

/** Text that is compared as the number that it spells. No index serves it. */
const AS_NUMBERS = { collation: { locale: 'en', numericOrdering: true } };

export function scopeFilter(driver: Driver, address: ColumnAddress, scope: Scope): Document {
  return Object.fromEntries(
    scope.map((text, at) => [address.scope?.[at], { $in: valuesBehind(driver, text) }]),
  );
}

export async function readStored(
  driver: Driver,
  collection: Collection,
  address: ColumnAddress,
  scope: Scope = [],
): Promise<StoredKeys> {
  const { column, isText } = address;
  const [isKey, options] = isText ? [{ $regex: /^\d+$/ }, AS_NUMBERS] : [{ $gte: 0 }, {}];
  if (!column.includes('.')) {
    const filter = { ...scopeFilter(driver, address, scope), [column]: isKey };
    return { largest: await firstValue(collection, column, filter, -1, options) };
  }
  const valueAt = (step: string) =>
    step === '$*' ? { $map: { input: { $objectToArray: '$v' }, in: '$$this.v' } } : `$v.${step}`;
  const pipeline = [
    { $project: { v: '$$ROOT' } },
    ...column
      .split('.')
      .flatMap((step): Document[] => [{ $project: { v: valueAt(step) } }, { $unwind: '$v' }]),
    { $match: { v: isKey } },
    { $group: { _id: 0, largest: { $max: '$v' } } },
  ];
  return (await collection.aggregate<StoredKeys>(pipeline, { ...PRIMARY_BIGINTS, ...options }).next()) ?? {};
}

export async function firstValue(
  collection: Collection,
  name: string,
  filter: object,
  direction: 1 | -1,
  more: object = {},
): Promise<unknown> {
  const options = { ...PRIMARY_BIGINTS, ...more, projection: { [name]: 1 }, sort: { [name]: direction } };
  return (await collection.findOne(filter, options))?.[name];
}

/** An ObjectId, a UUID or a Long is the same scope as its text, and a populated document as its id. */
export function scopeText(given: unknown): unknown {
  if (typeof given !== 'object' || given === null) return given;
  const value = typeOf(given) ? given : ((given as { _id?: unknown })._id ?? given);
  return typeof value === 'object' && ['objectid', 'uuid', 'integer'].includes(`${typeOf(value)}`)
    ? String(value)
    : value;
}

/** Each value that a scope's text may stand for. */
function valuesBehind(driver: Driver, text: Scope[number]): unknown[] {
  if (typeof text !== 'string') return [text];
  return [
    text,
    ...(/^-?\d{1,19}$/.test(text) ? [BigInt.asIntN(64, BigInt(text))] : []),
    ...(/^[\da-f]{24}$/i.test(text) ? [new driver.ObjectId(text)] : []),
    ...(text.length === 36 && driver.UUID.isValid(text) ? [new driver.UUID(text)] : []),
  ];
}
