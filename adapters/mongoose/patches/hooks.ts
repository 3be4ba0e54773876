// Puts on the patches, and takes a model's lease as soon as it has a connection.
import mongoose, { type Connection } from 'mongoose';
import { onceFor } from '../../kit/index.js';
import { forgetModel, keysOfModel, type ModelKeys } from '../host.js';
import { hookQueries } from '../read/queries.js';
import { hookWrites } from '../write/saves.js';
import { type AnyModel, isUnattachedDiscriminator } from './internals.js';
import { PATCHES } from './table.js';

export function hookMongoose(): void {
  onceFor(mongoose.Model, 'mongoose-hooks', () => {
    hookInit();
    hookWrites();
    hookQueries();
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
  PATCHES.wrap<AnyModel, unknown[], AnyModel>(mongoose.Model, 'Model.discriminator', (base, args, define) => {
    const model = define(...args);
    void adopt(base)?.warmUp();
    return model;
  });

  PATCHES.wrap<AnyModel, unknown[], Promise<unknown>>(mongoose.Model, 'Model.init', (model, args, init) => {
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
