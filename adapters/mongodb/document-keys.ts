import {
  type KeyedEntity,
  type KeysHandle,
  keysHandle,
  type NextOptions,
  type NextResult,
  type Public,
} from '../kit/index.js';
import type { CollectionKeys } from './collection-keys.js';
import type { MongoField } from './mongo-field.js';

/** The keys of one collection or model, whose documents are of type `Row`. */
export interface DocumentKeys<Row> extends KeysHandle {
  /** The key before the insert, in the field's own type. */
  next<const Options extends NextOptions<keyof Row> = object>(
    options?: Options,
  ): Promise<NextResult<Row, Options, '_id'>>;
  /** A copy of a row, a list or a key, with each key and foreign key as a public id. */
  toPublic<Value>(value: Value): Public<Value>;
  /** The way back, for an id, a body or a filter. Throws INVALID_PUBLIC_ID. */
  fromPublic<Result = unknown>(input: unknown): Result;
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
    access: { readStored: async (field) => (await connected()).readStored(field) },
    open: async () => (await connected()).checkStoredTypes(),
  });
  return {
    ...handle,
    next: (options?: NextOptions) => handle.next(undefined, options),
    toPublic: (value: unknown) => handle.toPublic(undefined, value),
    fromPublic: (input: unknown) => handle.fromPublic(undefined, input),
  } as DocumentKeys<Row>;
}
