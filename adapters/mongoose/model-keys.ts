import mongoose, { type Connection } from 'mongoose';
import { onceFor } from '../kit/index.js';
import type { CollectionKeys } from '../mongodb/collection-keys.js';
import { interceptDriver } from '../mongodb/intercept.js';
import { MongoField } from '../mongodb/mongo-field.js';
import { registerCollection } from '../mongodb/registry.js';
import { fieldsIn, Gaps } from '../mongodb/shape.js';
import { mongoStore } from '../stores/index.js';
import { castAsKey, supportReferences } from './casting.js';
import { type AnyModel, baseModelOf, driver, relativesOf } from './internals.js';
import type { KeyMark } from './marks.js';
import { type SchemaShape, shapeOf } from './schema-shape.js';

type Registered = Parameters<typeof registerCollection>[0];

const known = onceFor(globalThis, 'mongoose-models', () => new WeakMap<AnyModel, ModelKeys | undefined>());

/** Undefined for a model with neither keys nor BigInt references. */
export function keysOfModel(given: AnyModel): ModelKeys | undefined {
  const model = baseModelOf(given);
  return known.has(model) ? known.get(model) : readModel(model);
}

/** Reads the schema anew, since a discriminator adds to its base. */
export function readModel(given: AnyModel): ModelKeys | undefined {
  const model = baseModelOf(given);
  const keys = new ModelKeys(model);
  known.set(model, keys.fields.length > 0 || keys.hasBigInts ? keys : undefined);
  return known.get(model);
}

/** The keys of one model, its subdocuments and its discriminators. */
export class ModelKeys {
  readonly shape: SchemaShape;
  readonly fields: MongoField[];
  readonly hasBigInts: boolean;
  private readonly byMark = new Map<KeyMark, MongoField>();
  private readonly byClient = new WeakMap<object, CollectionKeys>();

  constructor(readonly model: AnyModel) {
    const connection = model.db;
    const source = {
      owner: connection,
      isClient: (other: object) =>
        other === connection.getClient() || relativesOf(connection).includes(other),
      openStore: async () => mongoStore(connection.db as NonNullable<Connection['db']>),
    };
    this.shape = shapeOf(model.schema, (mark, path, type) => {
      const entity = [model.modelName, ...path.slice(0, -1)].join('.');
      const field = new MongoField(
        mark.spec,
        { driver, source, entity, collection: model.collection.name, path },
        mark.options,
      );
      if (!this.byMark.has(mark)) this.byMark.set(mark, field);
      castAsKey(type, field);
      return field;
    });
    this.fields = fieldsIn(this.shape);
    this.hasBigInts =
      supportReferences(model.schema) || this.fields.some(({ facts }) => facts.as === 'bigint');
  }

  /** For a default, which cannot wait. */
  takeNow(mark: KeyMark): unknown {
    const field = this.byMark.get(mark);
    return field?.keyring.takeNow(field);
  }

  /** Gives the documents and their subdocuments the keys that their defaults could not. */
  async complete(documents: unknown[]): Promise<void> {
    const gaps = this.gapsIn(documents);
    if (gaps.size > 0) await (await this.connected()).fill(gaps);
  }

  gapsIn(documents: unknown[]): Gaps {
    const gaps = new Gaps();
    gaps.addMissing(
      this.shape,
      documents.filter((each) => each instanceof mongoose.Document),
    );
    return gaps;
  }

  /** From here on the driver keys the writes that make no Mongoose document, such as upserts. */
  register(): CollectionKeys | undefined {
    const { db: connection, collection } = this.model;
    if (!connection.db) return undefined;
    const client = connection.getClient();
    if (!this.byClient.has(client)) {
      interceptDriver(driver);
      const native = connection.db.collection(collection.name) as unknown as Registered;
      this.byClient.set(
        client,
        registerCollection(native, this.shape, { castsGiven: true, readsBigInts: this.hasBigInts }),
      );
    }
    return this.byClient.get(client);
  }

  async connected(): Promise<CollectionKeys> {
    // Any command waits for the connection, by Mongoose's own rules.
    if (this.model.db.readyState !== 1) await this.model.collection.findOne({}, { projection: { _id: 1 } });
    return this.register() as CollectionKeys;
  }

  /** Takes the lease, so that the first `new Model()` has its key. A failure is left for a write to report. */
  async warmUp(): Promise<void> {
    if (this.model.db.readyState !== 1) return;
    try {
      const access = this.register() as CollectionKeys;
      await Promise.all(
        this.fields
          .filter(({ spec }) => spec.kind === 'snowflake')
          .map(({ keyring }) => keyring.ready(access)),
      );
    } catch {}
  }
}
