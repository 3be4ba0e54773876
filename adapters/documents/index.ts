// What MongoDB and Mongoose share.
export type { CollectionKeys } from './collection-keys.js';
export { DocumentKey, type MongoKeyOptions, typeOf } from './declare/document-key.js';
export { familyOf, keylessIn, keysIn, type Shape, shapesIn } from './declare/shape.js';
export { FIELD_OPTIONS, type FieldChoices, madeKey, OWN_OBJECT_IDS, specsOf } from './declare/specs.js';
export { type DocumentKeys, documentHandle } from './handle.js';
export { type DocumentClient, keysOfShape } from './host.js';
export { interceptDriver } from './patches/hooks.js';
export type { Driver } from './patches/table.js';
export {
  driverClient,
  flatShape,
  forgetCollection,
  keysOfCollection,
  knownCollections,
  markFactory,
  registerCollection,
} from './registry.js';
