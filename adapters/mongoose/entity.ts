import type { Schema, SchemaType } from 'mongoose';
import type { KeyedEntity, Property } from '../kit/index.js';
import { type AnyModel, baseModelOf, itemOf } from './internals.js';
import { keysOfModel } from './model-keys.js';
import { type SchemaShape, shapeOf } from './schema-shape.js';

/** A model as the kit sees it. Models without keys count too, since they may lead to some. */
export function entityOf(model: AnyModel): KeyedEntity {
  const shape = keysOfModel(model)?.shape ?? shapeOf(baseModelOf(model).schema, () => undefined as never);
  return describe(model.modelName, shape, model);
}

function describe(name: string, shape: SchemaShape, model: AnyModel): KeyedEntity {
  const family = [shape, ...shape.variants.map((variant) => variant.shape)];
  const keys = new Map(family.flatMap((each) => [...each.keys]));
  function property(given: string): Property | undefined {
    const owner = family.find(({ paths, children }) => paths.has(given) || children.has(given));
    const anyKey = shape.paths.has('$*') && !given.startsWith('$');
    if (!owner && !anyKey)
      return given === 'id' ? { key: keys.get('_id') } : virtualOf(shape.schema, given, model);
    const [{ paths, children }, own] = owner ? [owner, given] : [shape, '$*'];
    const child = children.get(own);
    if (child) return { entity: describe(`${name}.${own}`, child, model) };
    return keys.has(own) ? { key: keys.get(own) } : referenceOf(paths.get(own) as SchemaType, model);
  }
  return { name, keys, property };
}

function referenceOf(path: SchemaType, model: AnyModel): Property {
  const { ref = path.options.ref, refPath = path.options.refPath } = itemOf(path).options;
  const target = modelNamed(ref, model);
  if (!target) return { isUnresolved: Boolean(ref ?? refPath) };
  const entity = entityOf(target);
  return { key: entity.keys.get('_id'), entity };
}

function virtualOf(schema: Schema | undefined, name: string, model: AnyModel): Property | undefined {
  const virtual = schema?.virtualpath(name) as { options?: { ref?: unknown } } | null | undefined;
  const target = modelNamed(virtual?.options?.ref, model);
  return target && { entity: entityOf(target) };
}

/** A reference is a model or its name. A function of the document is not followed. */
function modelNamed(ref: unknown, from: AnyModel): AnyModel | undefined {
  if (typeof ref === 'string') return from.db.models[ref];
  return typeof ref === 'function' && 'modelName' in ref ? (ref as AnyModel) : undefined;
}
