import type { Document } from 'mongodb';
import type { Scope } from '../kit/index.js';
import { type MongoField, typeOf } from './mongo-field.js';

/** An ObjectId, a UUID or a Long is the same scope as its text, and a populated document as its id. */
export function scopeText(given: unknown): unknown {
  const value = typeOf(given) ? given : ((given as { _id?: unknown } | undefined)?._id ?? given);
  return typeof value === 'object' && ['objectid', 'uuid', 'integer'].includes(`${typeOf(value)}`)
    ? String(value)
    : value;
}

/** Matches each type that a scope's text may stand for. */
export function scopeFilter({ scope: names, driver }: MongoField, scope: Scope): Document {
  const spellings = (text: Scope[number]) => {
    if (typeof text !== 'string') return [text];
    return [
      text,
      ...(/^-?\d{1,19}$/.test(text) ? [BigInt.asIntN(64, BigInt(text))] : []),
      ...(/^[\da-f]{24}$/i.test(text) ? [new driver.ObjectId(text)] : []),
      ...(text.length === 36 && driver.UUID.isValid(text) ? [new driver.UUID(text)] : []),
    ];
  };
  return Object.fromEntries(scope.map((text, at) => [names[at], { $in: spellings(text) }]));
}
