import type { Collection } from 'mongodb';
import { createKeys, type EntityInfo, type Host, type Keys } from '../kit/index.js';
import type { Driver } from './internals.js';
import { familyOf, type Shape, shapesIn } from './shape.js';
import { readStored } from './stored-keys.js';

/** One database, as the driver or an ODM reaches it. */
export type DocumentClient = Pick<Host<Shape>, 'client' | 'isClient' | 'store'> & { driver: Driver };

/** `open` gives the collection once it can be used. */
export function keysOfShape(
  root: Shape,
  client: DocumentClient,
  open: () => Promise<Collection>,
): Keys<Shape> {
  return createKeys<Shape>({
    ...client,
    // Bulk builders and Mongoose's defaults cannot wait for a new lease.
    staysLeased: true,
    isPartial: true,
    entities: () => shapesIn(root),
    describe,
    open,
    access: () => ({
      readStored: async (field, scope) => readStored(client.driver, await open(), field, scope),
    }),
  });
}

function describe(shape: Shape): EntityInfo<Shape> {
  const keys = familyOf(shape).flatMap((each) => [...each.keys]);
  const properties = Object.fromEntries(keys.map(([name, { info }]) => [name, info]));
  return { name: shape.name, properties, otherProperty: shape.otherProperty };
}
