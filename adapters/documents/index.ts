// What MongoDB and Mongoose share.
export type { CollectionKeys } from './collection-keys.js';
export { DocumentKey, type MongoKeyOptions, typeOf } from './document-key.js';
export { type DocumentKeys, documentHandle } from './handle.js';
export { type DocumentClient, keysOfShape } from './host.js';
export { interceptDriver } from './intercept.js';
export type { Driver } from './internals.js';
export {
  driverClient,
  flatShape,
  forgetCollection,
  keysOfCollection,
  knownCollections,
  markFactory,
  registerCollection,
} from './registry.js';
export { familyOf, keylessIn, keysIn, type Shape, shapesIn } from './shape.js';
export { FIELD_OPTIONS, type FieldChoices, madeKey, OWN_OBJECT_IDS, specsOf } from './specs.js';
