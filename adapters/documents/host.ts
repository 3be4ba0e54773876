// Describes a collection's documents to the kit.
import type { Collection } from 'mongodb';
import { createKeys, type EntityInfo, type Host, invalidOption, type Keys } from '../kit/index.js';
import { familyOf, type Shape, shapesIn } from './declare/shape.js';
import type { Driver } from './patches/table.js';
import { collectionAccess } from './read/collection-access.js';

/** One database, as the driver or an ODM reaches it. */
export type DocumentClient = Pick<Host<Shape>, 'client' | 'isClient' | 'store' | 'entityOfRow'> & {
  driver: Driver;
  /** The shape of a collection or a model that the user gives, or names. */
  shapeOf?(given: unknown): Shape | undefined;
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
    find(given) {
      const shape = isShape(given) ? given : client.shapeOf?.(given);
      if (shape) return shape;
      throw invalidOption('The entity', given, 'a model, or a collection from keyedCollection()');
    },
    open: opener.checked,
    access: () => access,
  });
}

const isShape = (given: unknown): given is Shape =>
  (given as Partial<Shape> | undefined)?.children instanceof Map;

function describe(shape: Shape): EntityInfo<Shape> {
  const keys = familyOf(shape).flatMap((each) => [...each.keys]);
  if (shape.existingId && !shape.keys.has('_id')) keys.push(['_id', shape.existingId]);
  const hasSchema = shape.fieldNames !== undefined;
  return {
    name: shape.name,
    properties: Object.fromEntries(keys.map(([name, { info }]) => [name, info])),
    otherProperty: shape.otherProperty,
    otherNames: shape.fieldNames?.(),
    hasClass: hasSchema,
    hasUnlistedColumns: !hasSchema,
    omitsEmptyFields: true,
  };
}
