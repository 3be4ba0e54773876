// Joins one Mongoose model to the kit.
import mongoose, { type Connection } from 'mongoose';
import {
  type CollectionKeys,
  type DocumentClient,
  DocumentKey,
  forgetCollection,
  interceptDriver,
  keylessIn,
  keysIn,
  keysOfShape,
  registerCollection,
  type Shape,
} from '../documents/index.js';
import { type Keys, releaseWide } from '../kit/index.js';
import { mongoStore } from '../stores/index.js';
import type { KeyMark } from './declare/marks.js';
import { shapeOf } from './declare/schema-shape.js';
import { type AnyModel, baseModelOf, driver, relativesOf } from './patches/internals.js';
import { castAsKey, supportReferences } from './read/casting.js';

type Registered = Parameters<typeof registerCollection>[0];

const known = releaseWide('mongoose-models', () => new WeakMap<AnyModel, ModelKeys>());

/** Undefined for a model with neither keys nor BigInt references. */
export function keysOfModel(model: AnyModel): ModelKeys | undefined {
  const keys = anyModel(model);
  return keys.hasKeys || keys.hasBigInts ? keys : undefined;
}

/** A discriminator adds to its base, whose schema must then be read anew. */
export const forgetModel = (model: AnyModel) => known.delete(baseModelOf(model));

export function anyModel(given: AnyModel): ModelKeys {
  const model = baseModelOf(given);
  if (!known.has(model)) known.set(model, new ModelKeys(model));
  return known.get(model) as ModelKeys;
}

/** The keys of one model, its subdocuments and its discriminators. */
export class ModelKeys {
  readonly shape: Shape;
  readonly keys: Keys<Shape>;
  readonly hasKeys: boolean;
  readonly hasBigInts: boolean;
  readonly hasPaddedKeys: boolean;
  private readonly client: DocumentClient;
  /** Each key as a document of its own. */
  private readonly byMark = new Map<KeyMark, Shape>();
  private byClient = new WeakMap<object, CollectionKeys>();

  constructor(readonly model: AnyModel) {
    const { db: connection, modelName: name } = model;
    /** A reference is a model or its name. A function of the document is not followed. */
    function shapeOfRef(ref: unknown): Shape | undefined {
      const target = typeof ref === 'string' ? connection.models[ref] : ref;
      return typeof target === 'function' && 'modelName' in target
        ? anyModel(target as AnyModel).shape
        : undefined;
    }
    this.client = {
      driver,
      client: connection,
      isClient: (other) => other === connection.getClient() || relativesOf(connection).includes(other),
      whenIndexed: () => model.init().catch(() => {}),
      shapeOf: shapeOfRef,
      entityOfRow: (row) => (row instanceof mongoose.Model ? shapeOfRef(row.constructor) : undefined),
      store: async () => mongoStore(connection.db as NonNullable<Connection['db']>),
    };
    this.shape = shapeOf({
      name,
      schema: model.schema,
      makeKey: (mark, path, type) => {
        const entity = [name, ...path.slice(0, -1)].join('.');
        const key = new DocumentKey(
          mark.spec,
          { driver, entity, collection: model.collection.name, path },
          mark.options,
        );
        if (mark.spec.isExisting) return key;
        if (!this.byMark.has(mark))
          this.byMark.set(mark, { name, keys: new Map([['key', key]]), children: new Map(), variants: [] });
        castAsKey(type, key);
        return key;
      },
      shapeOfRef,
    });
    this.keys = keysOfShape(this.shape, this.client, {
      collection: async () => (await this.connected()).collection,
      checked: async () => (await this.connected()).checked(),
    });
    this.hasPaddedKeys = keysIn(this.shape).some(({ form }) => form.as === 'padded');
    this.hasKeys = this.byMark.size > 0;
    this.hasBigInts =
      supportReferences(model.schema) || keysIn(this.shape).some(({ form }) => form.as === 'bigint');
  }

  /** For a default, which cannot wait. A ticket is left for the write, since the document may never be saved. */
  tryTake(mark: KeyMark): unknown {
    const [shape, holder] = [this.byMark.get(mark), { key: undefined }];
    try {
      if (shape && mark.spec.kind !== 'ticket') this.keys.tryFill(keylessIn(shape, holder));
    } catch {
      // The write asks again, and reports it.
    }
    return holder.key;
  }

  /** Gives the documents and their subdocuments the keys that their defaults could not. */
  async complete(documents: unknown[]): Promise<void> {
    const rows = this.keylessIn(documents);
    if (rows.length > 0) await (await this.connected()).insert(rows, () => {});
  }

  keylessIn(documents: unknown[]) {
    return keylessIn(
      this.shape,
      documents.filter((each) => each instanceof mongoose.Document),
    );
  }

  /** From here on the driver keys the writes that make no Mongoose document, such as upserts. */
  register(): CollectionKeys | undefined {
    const { db: connection, collection } = this.model;
    if (!connection.db) return undefined;
    const client = connection.getClient();
    if (!this.byClient.has(client)) {
      interceptDriver(driver);
      const native = connection.db.collection(collection.name) as unknown as Registered;
      const rules = { client: this.client, castsGiven: true, readsBigInts: this.hasBigInts };
      this.byClient.set(client, registerCollection(native, this.shape, rules));
    }
    return this.byClient.get(client);
  }

  /** Takes back what any model has said of the collection. */
  unregister(): void {
    const native = this.model.db.db?.collection(this.model.collection.name);
    if (native) forgetCollection(native as unknown as Registered);
    this.byClient = new WeakMap();
  }

  async connected(): Promise<CollectionKeys> {
    // Any command waits for the connection, by Mongoose's own rules.
    if (this.model.db.readyState !== 1) await this.model.collection.findOne({}, { projection: { _id: 1 } });
    return this.register() as CollectionKeys;
  }

  /** Takes the lease, so that the first `new Model()` has its key. A failure is left for a write to report. */
  async warmUp(): Promise<void> {
    try {
      if (this.model.db.readyState === 1) await this.register()?.keys.lease();
    } catch {}
  }
}
