// Reads a Mongoose schema into a shape: where its documents have keys and references.
import mongoose, { type Schema, type SchemaType } from 'mongoose';
import { type DocumentKey, familyOf, OWN_OBJECT_IDS, type Shape } from '../../documents/index.js';
import type { PropertyInfo } from '../../kit/index.js';
import { discriminatorsOf, itemOf } from '../patches/internals.js';
import { type KeyMark, markOf } from './marks.js';

/** A shape that also knows its other paths. */
interface SchemaShape extends Shape {
  children: Map<string, SchemaShape>;
  variants: { field: string; value: unknown; shape: SchemaShape }[];
  paths: Map<string, SchemaType>;
}

interface Model {
  name: string;
  schema: Schema;
  makeKey(mark: KeyMark, path: string[], type: SchemaType): DocumentKey;
  /** The shape of the model that a `ref` names. */
  shapeOfRef(ref: unknown): Shape | undefined;
}

/** Finds the plugin's paths in a schema, its subdocuments and its discriminators. */
export function shapeOf(model: Model): Shape {
  /** `schema` is undefined for a plain nested object. */
  function emptyShape(name: string, schema?: Schema): SchemaShape {
    const otherProperty = (other: string) => describeOther(model, shape, schema, other);
    const shape: SchemaShape = {
      name,
      keys: new Map(),
      children: new Map(),
      variants: [],
      paths: new Map(),
      isSettled,
      otherProperty,
      fieldNames: () =>
        familyOf(shape).flatMap(({ paths, children }) => [...paths.keys(), ...children.keys()]),
    };
    return shape;
  }

  function childOf(shape: SchemaShape, name: string): SchemaShape {
    const child = shape.children.get(name) ?? emptyShape(`${shape.name}.${name}`);
    shape.children.set(name, child);
    return child;
  }

  /** False for a path that holds no key of its own. */
  function addKey(holder: SchemaShape, name: string, path: string[], type: SchemaType): boolean {
    const isOwnId = name === '_id' && type.instance === 'ObjectId' && !type.options.ref;
    const mark = markOf(type) ?? (isOwnId ? { spec: OWN_OBJECT_IDS, options: {} } : undefined);
    if (!mark) return false;
    const key = model.makeKey(mark, path, type);
    if (mark.spec.isExisting) holder.existingId = key;
    else holder.keys.set(name, key);
    return true;
  }

  /** `above` holds the schemas on the way down, since one may contain itself. */
  function describe(
    schema: Schema,
    prefix: string[],
    above: Map<Schema, SchemaShape>,
    base?: Schema,
  ): SchemaShape {
    const shape = emptyShape([model.name, ...prefix].join('.'), schema);
    const inner = new Map(above).set(schema, shape);
    schema.eachPath((dotted, type) => {
      if (base?.path(dotted)) return;
      const steps = dotted.split('.');
      const name = steps.pop() as string;
      const holder = steps.reduce(childOf, shape);
      const path = [...prefix, ...steps, name];
      holder.paths.set(name, type);
      const { schema: child } = itemOf(type);
      if (!addKey(holder, name, path, type) && child)
        holder.children.set(name, inner.get(child) ?? describe(child, path, inner));
    });
    for (const { field, value, schema: variant } of base ? [] : discriminatorsOf(schema))
      shape.variants.push({ field, value, shape: describe(variant, prefix, inner, schema) });
    return shape;
  }
  return describe(model.schema, [], new Map());
}

/** A stored document keeps what it has, and a key that failed to cast is absent but its error must stand. */
function isSettled(document: object, name: string): boolean {
  return document instanceof mongoose.Document && (!document.isNew || !document.$isValid(name));
}

function describeOther(
  model: Model,
  shape: SchemaShape,
  schema: Schema | undefined,
  given: string,
): PropertyInfo<Shape> | undefined {
  const owner = familyOf(shape).find(({ paths, children }) => paths.has(given) || children.has(given));
  const isMapKey = shape.paths.has('$*') && !given.startsWith('$');
  if (!owner && !isMapKey) {
    if (given === 'id') return { references: { entity: shape } };
    const virtual = schema?.virtualpath(given) as { options?: { ref?: unknown } } | null | undefined;
    const relation = model.shapeOfRef(virtual?.options?.ref);
    if (relation) return { relation };
    return virtual ? { type: 'String' } : undefined;
  }
  const [{ paths, children }, name] = owner ? [owner, given] : [shape, '$*'];
  if (children.has(name)) return { relation: children.get(name) };
  const path = paths.get(name) as SchemaType;
  const { ref = path.options.ref, refPath = path.options.refPath } = itemOf(path).options;
  const entity = model.shapeOfRef(ref);
  return entity
    ? { references: { entity }, relation: entity }
    : { isReference: Boolean(ref ?? refPath), type: itemOf(path).instance };
}
