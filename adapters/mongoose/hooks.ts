import mongoose, { type Connection, type Query, type SaveOptions } from 'mongoose';
import { onceFor, wrapMethod } from '../kit/index.js';
import { type AnyDocument, type AnyModel, isUnattachedDiscriminator } from './internals.js';
import { forgetModel, keysOfModel, type ModelKeys } from './model-keys.js';

/**
 * Middleware can be switched off for a call, and a subdocument's plugin cannot add any to its parent.
 * So these methods are wrapped, and pass straight through for models without keys.
 */
export function hookMongoose(): void {
  onceFor(mongoose.Model, 'mongoose-hooks', () => {
    hookInit();
    hookWrites();
    for (const name of ['exec', 'cursor']) {
      wrapMethod<Query<unknown, unknown>>(mongoose.Query.prototype, name, (query, args, run) => {
        const keys = query.model && keysOfModel(query.model as AnyModel);
        if (keys?.hasBigInts && query.mongooseOptions().lean) query.setOptions({ useBigInt64: true });
        if (name === 'cursor' || !keys?.hasPaddedKeys) return run(...args);
        // In a collection that has not been padded yet, a padded id would find nothing.
        return keys
          .connected()
          .then((collection) => collection.checked())
          .then(() => run(...args));
      });
    }
    // A model made earlier may refer to one that is about to get keys.
    for (const { models } of mongoose.connections) for (const model of Object.values(models)) adopt(model);
  });
}

function adopt(model: AnyModel): ModelKeys | undefined {
  forgetModel(model);
  const keys = keysOfModel(model);
  if (keys) watchConnection(model.db).add(keys.model);
  keys?.register();
  return keys;
}

function hookInit(): void {
  wrapMethod<AnyModel, unknown[], AnyModel>(mongoose.Model, 'discriminator', (base, args, define) => {
    const model = define(...args);
    void adopt(base)?.warmUp();
    return model;
  });

  wrapMethod<AnyModel, unknown[], Promise<unknown>>(mongoose.Model, 'init', (model, args, init) => {
    const initialised = init(...args);
    if (isUnattachedDiscriminator(model)) return initialised;
    return onceFor(initialised, 'mongoose-init', () => {
      const keys = adopt(model);
      if (!keys) return initialised;
      const warming = keys.warmUp();
      // Mongoose reports an index error in another way unless this very promise is caught.
      initialised.catch(() => {});
      return initialised.then((result) =>
        warming.then(() => keysOfModel(model)?.warmUp()).then(() => result),
      );
    });
  });
}

/** Writes that were buffered run just after the connection opens, and must find their models registered. */
function watchConnection(connection: Connection): Set<AnyModel> {
  return onceFor(connection, 'mongoose-connection', () => {
    const models = new Set<AnyModel>();
    connection.on('open', () => {
      for (const model of models) void keysOfModel(model)?.warmUp();
    });
    connection.on('deleteModel', (deleted: AnyModel) => {
      if (!models.has(deleted)) return;
      const sharing = [...models].filter(({ collection }) => collection.name === deleted.collection.name);
      for (const model of sharing) keysOfModel(model)?.unregister();
      models.delete(deleted);
      for (const model of sharing) if (model !== deleted) keysOfModel(model)?.register();
    });
    return models;
  });
}

function hookWrites(): void {
  const { prototype } = mongoose.Model;
  wrapMethod<AnyDocument, [SaveOptions?]>(prototype, 'save', (document, args, save) => {
    const keys = keysOfModel(document.constructor as AnyModel);
    return keys?.keylessIn([document]).length ? saveWithKeys(keys, document, args[0], save) : save(...args);
  });
  Object.assign(prototype, { $save: prototype.save });

  wrapMethod<AnyModel, [unknown, { lean?: boolean }?]>(
    mongoose.Model,
    'insertMany',
    (model, [given, ...rest], insertMany) => {
      const keys = model?.schema && keysOfModel(model);
      if (!keys?.hasKeys || rest[0]?.lean || typeof given !== 'object') return insertMany(given, ...rest);
      const documents = [given].flat().map((each) => documentOf(model, each));
      return keys.complete(documents).then(() => insertMany(documents, ...rest));
    },
  );

  wrapMethod<AnyModel, [unknown[]]>(mongoose.Model, 'bulkSave', async (model, args, bulkSave) => {
    if (Array.isArray(args[0])) await keysOfModel(model)?.complete(args[0]);
    return bulkSave(...args);
  });
}

async function saveWithKeys(
  keys: ModelKeys,
  document: AnyDocument,
  options: SaveOptions | undefined,
  save: (options?: SaveOptions) => unknown,
) {
  // With no connection, an invalid document is told so at once, as it is without keys.
  const validatesFirst =
    keys.model.db.readyState !== 1 &&
    (options?.validateBeforeSave ?? document.schema.get('validateBeforeSave'));
  if (validatesFirst) await document.validate();
  await keys.complete([document]);
  return save(validatesFirst ? { ...options, validateBeforeSave: false } : options);
}

/** What cannot be made a document is left for `insertMany` to report. */
function documentOf(Model: AnyModel, value: unknown): unknown {
  if (value instanceof Model || typeof value !== 'object' || value === null) return value;
  try {
    return new Model(value);
  } catch {
    return value;
  }
}
