// Gives documents the keys that their defaults could not wait for, before they are saved.

import mongoose, { type SaveOptions } from 'mongoose';
import { keysOfModel, type ModelKeys } from '../host.js';
import type { AnyDocument, AnyModel } from '../patches/internals.js';
import { PATCHES } from '../patches/table.js';

export function hookWrites(): void {
  const { prototype } = mongoose.Model;
  PATCHES.wrap<AnyDocument, [SaveOptions?]>(prototype, 'Document.save', (document, args, save) => {
    const keys = keysOfModel(document.constructor as AnyModel);
    return keys?.keylessIn([document]).length ? saveWithKeys(keys, document, args[0], save) : save(...args);
  });
  Object.assign(prototype, { $save: prototype.save });

  PATCHES.wrap<AnyModel, [unknown, { lean?: boolean }?]>(
    mongoose.Model,
    'Model.insertMany',
    (model, [given, ...rest], insertMany) => {
      const keys = model?.schema && keysOfModel(model);
      if (!keys?.hasKeys || rest[0]?.lean || typeof given !== 'object') return insertMany(given, ...rest);
      const documents = [given].flat().map((each) => documentOf(model, each));
      return keys.complete(documents).then(() => insertMany(documents, ...rest));
    },
  );

  PATCHES.wrap<AnyModel, [unknown[]]>(mongoose.Model, 'Model.bulkSave', async (model, args, bulkSave) => {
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
