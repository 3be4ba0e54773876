import {
  type KeyedEntity,
  type KeysHandle,
  keysHandle,
  type NextOptions,
  type NextResult,
} from '../kit/index.js';
import type { CollectionKeys } from './collection-keys.js';
import type { MongoField } from './mongo-field.js';

/** The keys of one collection or model, whose documents are of type `Row`. */
export interface DocumentKeys<Row> extends KeysHandle {
  /** The key before the insert, in the field's own type. */
  next<const Options extends NextOptions<keyof Row> = object>(
    options?: Options,
  ): Promise<NextResult<Row, Options, '_id'>>;
}

/** A handle that is bound to one entity. */
export function documentKeys<Row>(
  entityOf: () => KeyedEntity,
  fields: () => MongoField[],
  connected: () => Promise<CollectionKeys>,
) {
  const handle = keysHandle<undefined>({
    entityOf,
    keyrings: () => fields().map(({ keyring }) => keyring),
    readStored: async (field) => (await connected()).readStored(field),
    open: async () => (await connected()).checkStoredTypes(),
  });
  return { ...handle, next: (options?: NextOptions) => handle.next(undefined, options) } as DocumentKeys<Row>;
}
