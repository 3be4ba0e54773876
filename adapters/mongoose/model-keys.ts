import mongoose, { type Document, type Model } from 'mongoose';
import type { KeySpec } from '../kit/key-spec.js';
import type { CollectionKeys, Driver, MongoKeyOptions } from '../mongodb/collection-keys.js';
import { interceptDriver } from '../mongodb/intercept.js';
import { registerCollection } from '../mongodb/registry.js';

export type AnyModel = Model<unknown>;

export const driver = mongoose.mongo as unknown as Driver;

/** Undefined for a subdocument that has no parent yet. */
export function modelOf(document: Document<unknown>): AnyModel | undefined {
  const { constructor: model } = Object(document).ownerDocument?.() ?? document;
  return model.collection ? model : undefined;
}

/** The keys of each model that is compiled from one schema. */
export class ModelKeys {
  private readonly byCollection = new WeakMap<object, CollectionKeys>();

  constructor(
    private readonly spec: KeySpec,
    private readonly options: MongoKeyOptions,
  ) {
    interceptDriver(driver);
  }

  known(model: AnyModel | undefined): CollectionKeys | undefined {
    return this.byCollection.get(Object(model?.collection).collection);
  }

  /** From here on the driver keys the writes that make no Mongoose document, such as upserts. */
  async register(model: AnyModel): Promise<CollectionKeys> {
    const { collection } = model;
    // Any command waits for the connection, and makes Mongoose bind the driver's collection.
    if (!Object(collection).collection) await collection.findOne({}, { projection: { _id: 1 } });
    const native = Object(collection).collection;
    const keys = this.known(model) ?? registerCollection(driver, native, this.spec, this.options);
    this.byCollection.set(native, keys);
    return keys;
  }
}
