import type { Collection } from 'mongodb';
import { createKeys, type EntityInfo, type Host, type Keys } from '../kit/index.js';
import { collectionAccess } from './collection-access.js';
import type { Driver } from './internals.js';
import { familyOf, type Shape, shapesIn } from './shape.js';

/** One database, as the driver or an ODM reaches it. */
export type DocumentClient = Pick<Host<Shape>, 'client' | 'isClient' | 'store'> & {
  driver: Driver;
  /** For an ODM: resolves once it has made the indexes that its schema declares. */
  whenIndexed?(): Promise<unknown>;
};

export interface Opener {
  /** Undefined for keys that belong to no collection. */
  collection(): Promise<Collection | undefined>;
  /** Waits until the collection is known to suit the keys. */
  checked(): Promise<unknown>;
}

export function keysOfShape(root: Shape, client: DocumentClient, opener: Opener): Keys<Shape> {
  const access = collectionAccess(client, opener.collection);
  return createKeys<Shape>({
    ...client,
    // Bulk builders and Mongoose's defaults cannot wait for a new lease.
    staysLeased: true,
    isPartial: true,
    entities: () => shapesIn(root),
    describe,
    open: opener.checked,
    access: () => access,
  });
}

function describe(shape: Shape): EntityInfo<Shape> {
  const keys = familyOf(shape).flatMap((each) => [...each.keys]);
  const properties = Object.fromEntries(keys.map(([name, { info }]) => [name, info]));
  return { name: shape.name, properties, otherProperty: shape.otherProperty };
}
