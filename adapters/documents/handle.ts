import type { Keys, KeysHandle, NextOptions, NextResult, Public } from '../kit/index.js';
import type { Shape } from './shape.js';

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

/** A handle that is bound to one entity. `current` is asked each time, since a discriminator changes its model. */
export function documentHandle<Row>(current: () => { keys: Keys<Shape>; shape: Shape }) {
  const handle = () => current().keys.handle;
  return {
    ready: () => handle().ready(),
    status: () => handle().status(),
    next: (options?: NextOptions) => handle().next(current().shape, options),
    toPublic: (value: unknown) => handle().toPublic(current().shape, value),
    fromPublic: (input: unknown) => handle().fromPublic(current().shape, input),
  } as DocumentKeys<Row>;
}
