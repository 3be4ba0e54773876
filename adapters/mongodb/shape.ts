import type { Document } from 'mongodb';
import type { MongoField } from './mongo-field.js';

/** Where a kind of document has keys. */
export interface Shape {
  keys: Map<string, MongoField>;
  /** Subdocuments, alone or in arrays. `$*` stands for any key of a map. */
  children: Map<string, Shape>;
  /** What documents with a given value in a given field have besides. */
  variants: { field: string; value: unknown; shape: Shape }[];
  /** For an ODM's documents: true if an absent key is not ours to set. */
  isSettled?(document: Document, name: string): boolean;
}

export interface Gap {
  fill(key: unknown): void;
  /** The value that the document has, or will have, in another field. */
  sibling(name: string): unknown;
}

/** The places that need a key. */
export class Gaps extends Map<MongoField, Gap[]> {
  add(field: MongoField, gap: Gap): void {
    (this.get(field) ?? this.set(field, []).get(field))?.push(gap);
  }

  /** Finds the keys that a document and its subdocuments lack. */
  addMissing(shape: Shape, value: unknown): void {
    if (typeof value !== 'object' || value === null) return;
    if (Array.isArray(value)) {
      for (const each of value) this.addMissing(shape, each);
      return;
    }
    const document = value as Document;
    for (const [name, field] of shape.keys) {
      if (lacks(document, name) && !shape.isSettled?.(document, name)) {
        this.add(field, {
          fill(key) {
            document[name] = key;
          },
          sibling: (other) => document[other],
        });
      }
    }
    for (const [name, child] of shape.children)
      this.addMissing(
        child,
        name !== '$*' ? document[name] : value instanceof Map ? [...value.values()] : Object.values(value),
      );
    for (const variant of shape.variants) {
      if (document[variant.field] === variant.value) this.addMissing(variant.shape, document);
    }
  }
}

/** A null `_id` is no id, but any other field may be null on purpose. */
function lacks(document: Document, name: string): boolean {
  return document[name] === undefined || (document[name] === null && name === '_id');
}

/** The shape of what an update's path, such as `lines.$.parts`, leads to. */
export function shapeAt(root: Shape, path: string): Shape | undefined {
  let shape: Shape | undefined = root;
  for (const name of path.split('.')) {
    if (!shape) break;
    const family: Shape[] = [shape, ...shape.variants.map((variant) => variant.shape)];
    const child = family.map(({ children }) => children.get(name) ?? children.get('$*')).find(Boolean);
    if (child || !/^(\d+|\$.*)$/.test(name)) shape = child;
  }
  return shape;
}

export function fieldsIn(shape: Shape, seen = new Set<Shape>()): MongoField[] {
  if (seen.has(shape)) return [];
  seen.add(shape);
  const inner = [...shape.children.values(), ...shape.variants.map((variant) => variant.shape)];
  return [...shape.keys.values(), ...inner.flatMap((each) => fieldsIn(each, seen))];
}
