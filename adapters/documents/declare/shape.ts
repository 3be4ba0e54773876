// Where documents of one kind have keys, and which of them a new document lacks.
import type { Document } from 'mongodb';
import type { NewRow, PropertyInfo } from '../../kit/index.js';
import { scopeText } from '../read/stored-keys.js';
import type { DocumentKey } from './document-key.js';

/** Where a kind of document has keys. */
export interface Shape {
  name: string;
  keys: Map<string, DocumentKey>;
  /** An `_id` that the library makes, and that keyflake only hides. */
  existingId?: DocumentKey;
  /** Subdocuments, alone or in arrays. `$*` stands for any key of a map. */
  children: Map<string, Shape>;
  /** What documents with a given value in a given field have besides. */
  variants: { field: string; value: unknown; shape: Shape }[];
  /** For an ODM's documents: true if an absent key is not ours to set. */
  isSettled?(document: Document, name: string): boolean;
  /** For public ids: what a field other than a key holds. */
  otherProperty?(name: string): PropertyInfo<Shape> | undefined;
  /** For an ODM: the names of all its fields. */
  fieldNames?(): string[];
}

class KeyInDocument implements NewRow<Shape> {
  constructor(
    readonly entity: Shape,
    readonly only: string,
    private readonly document: Document,
  ) {}

  get(name: string): unknown {
    return scopeText(this.document[name]);
  }

  set(name: string, key: unknown): void {
    this.document[name] = key;
  }
}

/** Adds the keys that documents and their subdocuments may lack, and the tickets that they bring. */
export function keylessIn(shape: Shape, value: unknown, found: NewRow<Shape>[] = []): NewRow<Shape>[] {
  if (typeof value !== 'object' || value === null) return found;
  if (Array.isArray(value)) {
    for (const each of value) keylessIn(shape, each, found);
    return found;
  }
  const document = value as Document;
  for (const [only, { spec }] of shape.keys) {
    if ((document[only] != null && spec.kind !== 'ticket') || shape.isSettled?.(document, only)) continue;
    found.push(new KeyInDocument(shape, only, document));
  }
  if (shape.children.size + shape.variants.length > 0) keylessBelow(shape, document, found);
  return found;
}

function keylessBelow(shape: Shape, document: Document, found: NewRow<Shape>[]): void {
  for (const [name, child] of shape.children)
    keylessIn(child, name === '$*' ? valuesOf(document) : document[name], found);
  for (const variant of shape.variants) {
    if (document[variant.field] === variant.value) keylessIn(variant.shape, document, found);
  }
}

const valuesOf = (map: object): unknown[] => (map instanceof Map ? [...map.values()] : Object.values(map));

/** A shape and its variants. */
export const familyOf = <Of extends { variants: { shape: Of }[] }>(shape: Of) => [
  shape,
  ...shape.variants.map((each) => each.shape),
];

/** The shape of what an update's path, such as `lines.$.parts`, leads to. */
export function shapeAt(root: Shape, path: string): Shape | undefined {
  let shape: Shape | undefined = root;
  for (const name of path.split('.')) {
    if (!shape) break;
    const child: Shape | undefined = familyOf(shape)
      .map(({ children }) => children.get(name) ?? children.get('$*'))
      .find(Boolean);
    if (child || !/^(\d+|\$.*)$/.test(name)) shape = child;
  }
  return shape;
}

/** A shape and all that it leads to, which may include itself. */
export function shapesIn(root: Shape): Shape[] {
  const shapes = new Set([root]);
  for (const shape of shapes)
    for (const inner of [...shape.children.values(), ...familyOf(shape)]) shapes.add(inner);
  return [...shapes];
}

export const keysIn = (root: Shape) => shapesIn(root).flatMap(({ keys }) => [...keys.values()]);
