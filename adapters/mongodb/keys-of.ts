import * as driver from 'mongodb';
import { invalidOption, type KeyedEntity } from '../kit/index.js';
import { type DocumentKeys, documentKeys } from './document-keys.js';
import { keysOfCollection } from './registry.js';

/** The keys of a collection from `keyedCollection`, or of one under `pkFactory`. */
export function keysOf<Schema extends driver.Document>(
  collection: driver.Collection<Schema>,
): DocumentKeys<Schema> {
  const keys =
    collection instanceof driver.Collection &&
    keysOfCollection(driver, collection as unknown as driver.Collection);
  if (!keys)
    throw invalidOption('The collection', collection, 'one from keyedCollection(), or under pkFactory()');
  const own = keys.shape.keys;
  const entity: KeyedEntity = {
    name: keys.name,
    keys: own,
    property: (name) => (name.startsWith('$') ? undefined : { key: own.get(name) }),
  };
  return documentKeys(
    () => entity,
    () => keys.fields,
    async () => keys,
  );
}
