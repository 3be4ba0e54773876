import * as driver from 'mongodb';
import { checkOptions, invalidOption, type KeyedEntity, type Property } from '../kit/index.js';
import type { CollectionKeys } from './collection-keys.js';
import { type DocumentKeys, documentKeys } from './document-keys.js';
import { keysOfCollection } from './registry.js';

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
  const keys = requireKeys(collection);
  const { references } = checkOptions(options, { of: 'keysOf()', vital: ['references'] });
  const targets = new Map(
    Object.entries(references ?? {}).map(([path, target]) => [path, entityOf(requireKeys(target))]),
  );
  const entity = entityOf(keys, targets);
  return documentKeys(
    () => entity,
    () => keys.fields,
    async () => keys,
  );
}

function requireKeys(collection: AnyCollection): CollectionKeys {
  const keys = collection instanceof driver.Collection && keysOfCollection(driver, collection);
  if (keys) return keys;
  throw invalidOption('The collection', collection, 'one from keyedCollection(), or under pkFactory()');
}

/** `prefix` leads into a subdocument that has references. */
function entityOf(
  collection: CollectionKeys,
  targets = new Map<string, KeyedEntity>(),
  prefix = '',
): KeyedEntity {
  const keys: KeyedEntity['keys'] = prefix ? new Map() : collection.shape.keys;
  function property(name: string): Property | undefined {
    if (name.startsWith('$')) return undefined;
    const target = targets.get(prefix + name);
    if (target) return { key: target.keys.get('_id'), entity: target };
    const inner = `${prefix}${name}.`;
    if ([...targets.keys()].some((path) => path.startsWith(inner)))
      return { entity: entityOf(collection, targets, inner) };
    return { key: keys.get(name) };
  }
  return { name: collection.name, keys, property };
}
