import mongoose, { type Model, type Query, type Schema } from 'mongoose';
import { KeyflakeError } from '../../src/errors.js';
import {
  type CollectionKeys,
  type Driver,
  type MongoKeyOptions,
  toBson,
} from '../mongodb/collection-keys.js';
import { interceptDriver } from '../mongodb/intercept.js';
import { registerCollection } from '../mongodb/registry.js';
import { type KeyChoice, type KeySpec, keySpec } from '../shared/key-spec.js';
import { parseKey } from '../shared/key-value.js';
import { stringifyBigInts } from './json.js';

export interface KeyflakePluginOptions extends MongoKeyOptions {
  id: KeyChoice;
}

type AnyModel = Model<unknown>;
type AnyQuery = Query<unknown, unknown>;

const driver = mongoose.mongo as unknown as Driver;
const SCHEMA_TYPES = { integer: 'BigInt', uuid: 'UUID', objectid: 'ObjectId' } as const;
const UPSERTS = ['updateOne', 'updateMany', 'findOneAndUpdate', 'replaceOne', 'findOneAndReplace'] as const;
const READS = ['find', 'findOne', 'findOneAndUpdate', 'findOneAndReplace', 'findOneAndDelete'] as const;

/** A schema plugin: `schema.plugin(keyflake, { id: 'snowflake' })`. */
export function keyflake(schema: Schema, options?: KeyflakePluginOptions): void {
  const spec = keySpec(options?.id as KeyChoice, 'id');
  interceptDriver(driver);
  defineId(schema, spec);

  // Once the driver knows a model's collection, it keys the writes that make no Mongoose document.
  const registered = new WeakMap<object, CollectionKeys>();
  async function keysFor({ db: connection, collection }: AnyModel): Promise<CollectionKeys> {
    // This waits for the connection just as any other command does.
    if (!connection.db) await collection.findOne({}, { projection: { _id: 1 } });
    const db = connection.db as NonNullable<typeof connection.db>;
    const native = Object(collection).collection ?? db.collection(collection.name);
    const keys = registered.get(native) ?? registerCollection(driver, native, spec, options ?? {});
    registered.set(native, keys);
    return keys;
  }

  async function keyDocument(this: mongoose.Document): Promise<void> {
    // An _id that failed to cast is absent too, but its error must stand.
    if (!this.isNew || this._id != null || !Object(this).$isValid('_id')) return;
    const { constructor: model } = Object(this).ownerDocument?.() ?? this;
    this.set('_id', (await (await keysFor(model as AnyModel)).take(1))[0]);
  }

  async function register(this: AnyModel | AnyQuery): Promise<void> {
    await keysFor(this instanceof mongoose.Query ? this.model : this);
  }

  schema.pre('validate', keyDocument);
  schema.pre('save', keyDocument);
  schema.pre([...UPSERTS], { query: true, document: false }, register);
  schema.pre('insertMany', register);
  schema.pre('bulkWrite', register);
  if (spec.type === 'integer') keepIntegersExact(schema);
}

function defineId(schema: Schema, spec: KeySpec): void {
  const type = SCHEMA_TYPES[spec.type];
  const declared = schema.path('_id');
  if (declared && !declared.options.auto && declared.instance !== type) {
    throw new KeyflakeError(
      'KEY_TYPE_MISMATCH',
      `The schema declares _id as ${declared.instance}, which cannot hold a ${spec.kind} key. Declare it as ${type}, or leave it out.`,
    );
  }
  const isText = (value: unknown) => typeof value === 'string' || typeof value === 'number';
  schema.add({
    _id: {
      type,
      set: (value: unknown) =>
        isText(value) ? toBson(driver, spec.type, parseKey(spec.type, value)) : value,
    },
  });
}

function keepIntegersExact(schema: Schema): void {
  // Mongoose takes a document for an ObjectId reference, but not for a BigInt one.
  schema.eachPath((_, path) => {
    if (path.instance !== 'BigInt' || !path.options.ref) return;
    path.set((value: unknown) => (value instanceof mongoose.Document ? value._id : value));
  });
  schema.pre([...READS], { query: true, document: false }, function (this: AnyQuery) {
    if (this.mongooseOptions().lean) this.setOptions({ useBigInt64: true });
  });
  const toJSON = schema.methods.toJSON ?? mongoose.Document.prototype.toJSON;
  schema.methods.toJSON = function (...args: unknown[]) {
    return stringifyBigInts(toJSON.apply(this, args));
  };
}
