// `keysOf` for Mongoose.
import mongoose, { type Model } from 'mongoose';
import { type DocumentKeys, documentHandle } from '../documents/index.js';
import { invalidOption } from '../kit/index.js';
import { anyModel, keysOfModel } from './host.js';
import type { AnyModel } from './patches/internals.js';

type RowOf<M> = M extends new (...args: never[]) => infer Document ? Document : never;

/** The keys of a model whose schema, or a subdocument's, has the plugin. */
export function keysOf<M extends Pick<Model<unknown>, 'modelName' | 'db'>>(model: M): DocumentKeys<RowOf<M>> {
  const isKeyed = (each: AnyModel) =>
    Boolean(keysOfModel(each) ?? anyModel(each).shape.existingId?.info.options?.publicIds);
  if (!isModel(model) || !isKeyed(model))
    throw invalidOption('The model', model, 'one whose schema has the keyflake plugin');
  const keyed = (entity: AnyModel) => {
    const { keys, shape } = anyModel(entity);
    return { entity, keys, shape };
  };
  return documentHandle({
    current: () => keyed(model),
    all: () => Object.values<AnyModel>(model.db.models).filter(isKeyed).map(keyed),
    isEntity: isModel,
  });
}

const isModel = (value: unknown): value is AnyModel =>
  typeof value === 'function' && value.prototype instanceof mongoose.Model;
