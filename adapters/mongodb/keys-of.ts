// `keysOf` for the MongoDB driver.
import * as driver from 'mongodb';
import {
  type CollectionKeys,
  type DocumentKeys,
  documentHandle,
  keysOfCollection,
  knownCollections,
  type Shape,
} from '../documents/index.js';
import { checkOptions, invalidOption } from '../kit/index.js';

/** Anything that a collection may be, whatever its schema. */
type AnyCollection = Pick<driver.Collection, 'namespace'>;

/** The options of `keysOf`. */
export interface CollectionKeysOptions {
  /** For public ids: the collection that each field refers to, by the field's dotted path, or `false` for plain data. */
  references?: Record<string, AnyCollection | false>;
}

/** The keys of a collection from `keyedCollection`, or of one under `pkFactory`. */
export function keysOf<Schema extends driver.Document>(
  collection: driver.Collection<Schema>,
  options?: CollectionKeysOptions,
): DocumentKeys<Schema> {
  const { keys, shape: own } = requireKeys(collection);
  const { references } = checkOptions(options, 'keysOf()', ['references']);
  const targets = Object.entries(references ?? {}).map(([path, target]) => ({
    path,
    shape: target && requireKeys(target).shape,
  }));
  const shape = withReferences(own, targets);
  return documentHandle({
    current: () => ({ entity: collection, keys, shape }),
    all: () =>
      knownCollections(collection as unknown as driver.Collection).map((each) => ({
        entity: each.collection,
        keys: each.keys,
        shape: each.shape,
      })),
    isEntity: (value) => value instanceof driver.Collection,
  });
}

function requireKeys(collection: AnyCollection): CollectionKeys {
  const keys = collection instanceof driver.Collection && keysOfCollection(driver, collection);
  if (keys) return keys;
  throw invalidOption('The collection', collection, 'one from keyedCollection(), or under pkFactory()');
}

function withReferences(shape: Shape, targets: { path: string; shape: Shape | false }[]): Shape {
  if (targets.length === 0) return shape;
  const children = new Map<string, Shape>();
  const otherProperty: Shape['otherProperty'] = (name) => {
    const entity = targets.find(({ path }) => path === name)?.shape;
    if (entity !== undefined) return entity ? { references: { entity }, relation: entity } : {};
    const inner = targets.flatMap((each) =>
      each.path.startsWith(`${name}.`) ? { ...each, path: each.path.slice(name.length + 1) } : [],
    );
    if (inner.length === 0) return undefined;
    const child = { name: `${shape.name}.${name}`, keys: new Map(), children: new Map(), variants: [] };
    if (!children.has(name)) children.set(name, withReferences(child, inner));
    return { relation: children.get(name) };
  };
  return { ...shape, otherProperty };
}
