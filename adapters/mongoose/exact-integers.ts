import mongoose, { type Query, type Schema } from 'mongoose';

const READS = ['find', 'findOne', 'findOneAndUpdate', 'findOneAndReplace', 'findOneAndDelete'] as const;

/** Makes BigInt ids work where Mongoose expects ObjectIds: references, lean results and JSON. */
export function supportBigInts(schema: Schema): void {
  schema.eachPath((_, path) => {
    if (path.instance !== 'BigInt' || !path.options.ref) return;
    path.set((value: unknown) => (value instanceof mongoose.Document ? value._id : value));
  });
  schema.pre([...READS], { query: true, document: false }, function (this: Query<unknown, unknown>) {
    if (this.mongooseOptions().lean) this.setOptions({ useBigInt64: true });
  });
  const toJSON = schema.methods.toJSON ?? mongoose.Document.prototype.toJSON;
  schema.methods.toJSON = function (...args: unknown[]) {
    return stringifyBigInts(toJSON.apply(this, args));
  };
}

function stringifyBigInts(value: unknown): unknown {
  if (typeof value === 'bigint') return `${value}`;
  if (Array.isArray(value)) return value.map(stringifyBigInts);
  if (typeof value !== 'object' || value === null || Object.getPrototypeOf(value) !== Object.prototype)
    return value;
  return Object.fromEntries(Object.entries(value).map(([name, each]) => [name, stringifyBigInts(each)]));
}
