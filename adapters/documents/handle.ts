import type {
  IdSchema,
  KeyOf,
  Keys,
  KeysHandle,
  NextOptions,
  NextResult,
  Places,
  Public,
} from '../kit/index.js';
import type { Shape } from './shape.js';

/** The keys of one collection or model, whose documents are of type `Row`. */
export interface DocumentKeys<Row> extends KeysHandle {
  /** The key before the insert, in the field's own type. */
  next<const Options extends NextOptions<keyof Row, Row> = object>(
    options?: Options,
  ): Promise<NextResult<Row, Options, '_id'>>;
  /** A copy of a row, a list or a key, with each key and foreign key as a public id. */
  toPublic<Value>(value: Value, places?: Places<object>): Public<Value>;
  /** The way back, for an id, a body or a filter. Throws INVALID_PUBLIC_ID. */
  fromPublic<Result = unknown>(input: unknown, places?: Places<object>): Result;
  /** A Standard Schema that takes an id as the outside has it, and gives it as the field holds it. */
  idSchema(): IdSchema<KeyOf<Row, '_id'>>;
}

/**
 * A handle that is bound to one entity. `current` is asked each time, since a discriminator changes its model.
 * `shapeOf` finds the collection or model that the user gives as a place.
 */
export function documentHandle<Row>(
  current: () => { keys: Keys<Shape>; shape: Shape },
  shapeOf: (place: object) => Shape,
) {
  const handle = () => current().keys.handle;
  // `rows.map(keys.toPublic)` passes a number here.
  const asShapes = (places?: Places<object>) =>
    typeof places === 'object' && places !== null
      ? Object.fromEntries(
          Object.entries(places).map(([name, place]) => [
            name,
            typeof place === 'boolean' ? place : shapeOf(place),
          ]),
        )
      : undefined;
  return {
    ready: () => handle().ready(),
    status: () => handle().status(),
    next: (options?: NextOptions) => handle().next(current().shape, options),
    toPublic: (value: unknown, places?: Places<object>) =>
      handle().toPublic(current().shape, value, asShapes(places)),
    fromPublic: (input: unknown, places?: Places<object>) =>
      handle().fromPublic(current().shape, input, asShapes(places)),
    idSchema: () => handle().idSchema(current().shape),
  } as DocumentKeys<Row>;
}
