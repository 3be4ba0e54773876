import type { Collection, Document } from 'mongodb';
import type { KeyField, Scope, StoredKeys } from '../kit/index.js';
import { typeOf } from './document-key.js';
import { clientOf, type Driver } from './internals.js';

const PRIMARY_BIGINTS = { useBigInt64: true, readPreference: 'primary' } as const;

/** The field may be that of another collection of the database, with the same counter. */
export async function readStored(
  driver: Driver,
  own: Collection,
  field: KeyField,
  scope: Scope = [],
): Promise<StoredKeys> {
  const { table, column } = field.facts;
  const collection = table === own.collectionName ? own : clientOf(own).db(own.dbName).collection(table);
  if (!column.includes('.')) {
    const inScope = Object.fromEntries(
      scope.map((text, at) => [field.scope[at], { $in: valuesSpelt(driver, text) }]),
    );
    return { largest: await firstValue(collection, column, { ...inScope, [column]: { $gte: 0 } }, -1) };
  }
  const valueAt = (step: string) =>
    step === '$*' ? { $map: { input: { $objectToArray: '$v' }, in: '$$this.v' } } : `$v.${step}`;
  const pipeline = [
    { $project: { v: '$$ROOT' } },
    ...column
      .split('.')
      .flatMap((step): Document[] => [{ $project: { v: valueAt(step) } }, { $unwind: '$v' }]),
    { $match: { v: { $gte: 0 } } },
    { $group: { _id: 0, largest: { $max: '$v' } } },
  ];
  return (await collection.aggregate<StoredKeys>(pipeline, PRIMARY_BIGINTS).next()) ?? {};
}

export async function firstValue(
  collection: Collection,
  name: string,
  filter: object,
  direction: 1 | -1,
): Promise<unknown> {
  const options = { ...PRIMARY_BIGINTS, projection: { [name]: 1 }, sort: { [name]: direction } };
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
function valuesSpelt(driver: Driver, text: Scope[number]): unknown[] {
  if (typeof text !== 'string') return [text];
  return [
    text,
    ...(/^-?\d{1,19}$/.test(text) ? [BigInt.asIntN(64, BigInt(text))] : []),
    ...(/^[\da-f]{24}$/i.test(text) ? [new driver.ObjectId(text)] : []),
    ...(text.length === 36 && driver.UUID.isValid(text) ? [new driver.UUID(text)] : []),
  ];
}
