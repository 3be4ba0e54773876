import mongoose, { type Query, type Schema } from 'mongoose';

const READS = ['find', 'findOne', 'findOneAndUpdate', 'findOneAndReplace', 'findOneAndDelete'] as const;

/** Makes BigInt ids work where Mongoose expects ObjectIds: references and lean results. */
export function supportBigInts(schema: Schema): void {
  schema.eachPath((_, path) => {
    if (path.instance !== 'BigInt' || !path.options.ref) return;
    path.set((value: unknown) => (value instanceof mongoose.Document ? value._id : value));
  });
  schema.pre([...READS], { query: true, document: false }, function (this: Query<unknown, unknown>) {
    if (this.mongooseOptions().lean) this.setOptions({ useBigInt64: true });
  });
}
