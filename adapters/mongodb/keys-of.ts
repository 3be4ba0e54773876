import * as driver from 'mongodb';
import {
  type CollectionKeys,
  type DocumentKeys,
  documentHandle,
  keysOfCollection,
  type Shape,
} from '../documents/index.js';
import { checkOptions, invalidOption } from '../kit/index.js';

/** Anything that a collection may be, whatever its schema. */
type AnyCollection = Pick<driver.Collection, 'namespace'>;

export interface CollectionKeysOptions {
  /** For public ids: the collection that each field refers to, by the field's dotted path. */
  references?: Record<string, AnyCollection>;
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
    shape: withReferences(requireKeys(target).shape, []),
  }));
  const shape = withReferences(own, targets);
  return documentHandle(
    () => ({ keys, shape }),
    (place) => withReferences(requireKeys(place as AnyCollection).shape, []),
  );
}

function requireKeys(collection: AnyCollection): CollectionKeys {
  const keys = collection instanceof driver.Collection && keysOfCollection(driver, collection);
  if (keys) return keys;
  throw invalidOption('The collection', collection, 'one from keyedCollection(), or under pkFactory()');
}

function withReferences(shape: Shape, targets: { path: string; shape: Shape }[]): Shape {
  const otherProperty: Shape['otherProperty'] = (name) => {
    const entity = targets.find(({ path }) => path === name)?.shape;
    if (entity) return { references: { entity }, relation: entity };
    const inner = targets.flatMap((each) =>
      each.path.startsWith(`${name}.`) ? { ...each, path: each.path.slice(name.length + 1) } : [],
    );
    if (inner.length > 0)
      return { relation: withReferences({ ...shape, keys: new Map(), variants: [] }, inner) };
    // Other fields are plain data, and only an operator is looked through.
    return name.startsWith('$') ? undefined : {};
  };
  return { ...shape, otherProperty };
}
