// Lets documents with 64-bit keys be written as JSON.
import mongoose, { type Schema } from 'mongoose';
import { driver } from '../patches/internals.js';

/** Makes `toJSON` write ids as strings. JSON has no bigint, and Mongoose 8 writes a UUID as a Buffer. */
export function writeIdsAsText(schema: Schema): void {
  const toJSON: (...args: unknown[]) => unknown = schema.methods.toJSON ?? mongoose.Document.prototype.toJSON;
  schema.methods.toJSON = function (...args: unknown[]) {
    // JSON.stringify of a schema calls this on its object of methods.
    if (!(this instanceof mongoose.Document)) return this;
    const json = stringifyBigInts(toJSON.apply(this, args)) as
      | Record<string, { type?: string; data: number[] } | string>
      | undefined;
    schema.eachPath((name, { instance }) => {
      const value = json?.[name];
      if (json && instance === 'UUID' && typeof value === 'object' && value?.type === 'Buffer')
        json[name] = new driver.UUID(Uint8Array.from(value.data)).toString();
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
