import mongoose, { type Schema, type SchemaType } from 'mongoose';
import type { MongoField } from '../mongodb/mongo-field.js';
import type { Shape } from '../mongodb/shape.js';
import { discriminatorsOf, itemOf } from './internals.js';
import { type KeyMark, markOf } from './marks.js';

/** A shape that also knows its other paths. */
export interface SchemaShape extends Shape {
  children: Map<string, SchemaShape>;
  variants: { field: string; value: unknown; shape: SchemaShape }[];
  paths: Map<string, SchemaType>;
  /** Undefined for a plain nested object. */
  schema?: Schema;
}

type MakeField = (mark: KeyMark, path: string[], type: SchemaType) => MongoField;

const emptyShape = (): SchemaShape => ({
  keys: new Map(),
  children: new Map(),
  variants: [],
  paths: new Map(),
  isSettled,
});

/** A stored document keeps what it has, and a key that failed to cast is absent but its error must stand. */
function isSettled(document: object, name: string): boolean {
  return document instanceof mongoose.Document && (!document.isNew || !document.$isValid(name));
}

/** Finds the plugin's paths in a schema, its subdocuments and its discriminators. */
export function shapeOf(root: Schema, makeField: MakeField): SchemaShape {
  /** `above` holds the schemas on the way down, since one may contain itself. */
  function describe(
    schema: Schema,
    prefix: string[],
    above: Map<Schema, SchemaShape>,
    base?: Schema,
  ): SchemaShape {
    const shape = { ...emptyShape(), schema };
    const inner = new Map(above).set(schema, shape);
    schema.eachPath((dotted, type) => {
      if (base?.path(dotted)) return;
      const steps = dotted.split('.');
      const name = steps.pop() as string;
      const holder = steps.reduce(childOf, shape);
      const [mark, item] = [markOf(type), itemOf(type)];
      const path = [...prefix, ...steps, name];
      holder.paths.set(name, type);
      if (mark) holder.keys.set(name, makeField(mark, path, type));
      else if (item.schema)
        holder.children.set(name, inner.get(item.schema) ?? describe(item.schema, path, inner));
    });
    for (const { field, value, schema: variant } of base ? [] : discriminatorsOf(schema))
      shape.variants.push({ field, value, shape: describe(variant, prefix, inner, schema) });
    return shape;
  }
  return describe(root, [], new Map());
}

function childOf(shape: SchemaShape, name: string): SchemaShape {
  const child = shape.children.get(name) ?? emptyShape();
  shape.children.set(name, child);
  return child;
}
