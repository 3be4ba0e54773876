import mongoose, { type Schema } from 'mongoose';
import { uuidFromBytes } from '../../src/uuid/text.js';

/** Makes `toJSON` write ids as strings. JSON has no bigint, and Mongoose 8 writes a UUID as a Buffer. */
export function writeIdsAsText(schema: Schema): void {
  const toJSON = schema.methods.toJSON ?? mongoose.Document.prototype.toJSON;
  schema.methods.toJSON = function (...args: unknown[]) {
    const json = Object(stringifyBigInts(toJSON.apply(this, args)));
    schema.eachPath((name, { instance }) => {
      if (instance === 'UUID' && json[name]?.type === 'Buffer')
        json[name] = uuidFromBytes(Buffer.from(json[name]));
    });
    return json;
  };
}

function stringifyBigInts(value: unknown): unknown {
  if (typeof value === 'bigint') return `${value}`;
  if (Array.isArray(value)) return value.map(stringifyBigInts);
  if (typeof value !== 'object' || value === null || Object.getPrototypeOf(value) !== Object.prototype)
    return value;
  return Object.fromEntries(Object.entries(value).map(([name, each]) => [name, stringifyBigInts(each)]));
}
