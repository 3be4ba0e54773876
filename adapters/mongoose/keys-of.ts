import mongoose, { type Model } from 'mongoose';
import { type DocumentKeys, documentHandle } from '../documents/index.js';
import { invalidOption } from '../kit/index.js';
import type { AnyModel } from './internals.js';
import { keysOfModel, type ModelKeys } from './model-keys.js';

type RowOf<M> = M extends new (...args: never[]) => infer Document ? Document : never;

/** The keys of a model whose schema, or a subdocument's, has the plugin. */
export function keysOf<M extends Pick<Model<unknown>, 'modelName' | 'db'>>(model: M): DocumentKeys<RowOf<M>> {
  requireKeys(model);
  return documentHandle(
    () => requireKeys(model),
    (place) => requireKeys(place).shape,
  );
}

function requireKeys(model: object): ModelKeys {
  const isModel = typeof model === 'function' && (model as AnyModel).prototype instanceof mongoose.Model;
  const keys = isModel && keysOfModel(model as AnyModel);
  if (keys) return keys;
  throw invalidOption('The model', model, 'one whose schema has the keyflake plugin');
}
