// The type of what `keysOf` returns, in every adapter.
import type { KeyflakeError } from '../../../src/errors.js';
import type { Places } from '../../public-ids/conversion.js';
import type { IdSchema, KeyOf, Private, Public } from '../../public-ids/types.js';

/** The state of a client's lease, for a health check. */
export interface KeysStatus {
  /** Undefined while no lease is held. */
  workerId?: number;
  /** Undefined while no lease is held. */
  leasedUntil?: Date;
  /** Why the latest key or renewal failed; gone once one has succeeded. */
  lastError?: KeyflakeError;
}

/** The options of `next`. */
export interface NextOptions<Field = string, Row = Record<string, unknown>> {
  /** Default: the primary key, or the only field that has keys. */
  field?: Field;
  /** Gives an array of this many. */
  count?: number;
  /** For a scoped ticket: the values that choose its counter, as a row has them. */
  scope?: { [Name in keyof Row]?: unknown };
}

type ValueOf<Row, Field, Default> = Field extends keyof Row
  ? unknown extends Row[Field]
    ? Default
    : NonNullable<Row[Field]>
  : Default;

/** What `next` gives for a row type: the named field's type or that of `Id`, in an array if counted. */
export type NextResult<Row, Options, Id extends string = 'id'> =
  ValueOf<
    Row,
    Options extends { field: infer Field } ? Field : Id,
    string | bigint | number
  > extends infer Value
    ? Options extends { count: number }
      ? Value[]
      : Value
    : never;

/** The part of a handle that names no entity. */
export interface KeysHandle {
  /** Takes the lease and checks the tables now: for start-up and readiness probes. */
  ready(): Promise<void>;
  /** The lease that is held, and the latest failure. It asks no database. */
  status(): KeysStatus;
}

/** How a library's types describe its entities. An adapter extends it, and writes the other parts in terms of `this['given']`. */
export interface EntityTypes {
  /** Whatever a user may pass as an entity. */
  entity: unknown;
  /** The one that was passed. */
  given: unknown;
  row: unknown;
  /** Names that lead into a row's nested objects. */
  path: string;
  /** What its `PublicId` carries. */
  brand: unknown;
  /** Rows that are plainly another entity's. */
  strangers: unknown;
}

type Of<Types extends EntityTypes, Entity> = Types & { given: Entity };
type RowOf<Types extends EntityTypes, Entity> = Of<Types, Entity>['row'];

/** Asks for an argument that no one can give, unless the value may be this entity's. */
type NoStranger<Value, Row, Strangers> = [Strangers] extends [never]
  ? unknown
  : 0 extends 1 & Value
    ? unknown
    : (Value extends readonly (infer Item)[] ? Item : NonNullable<Value>) extends infer One
      ? [One] extends [Row]
        ? unknown
        : [One] extends [Strangers]
          ? { 'this is a row of another entity': never }
          : unknown
      : never;

/** The keys of a client that has several entities. */
export interface EntityKeys<Types extends EntityTypes> extends KeysHandle {
  /**
   * The key before the insert, in the property's own type.
   *
   * @example
   * const id = await keys.next(Order);
   * const numbers = await keys.next(Order, { field: 'number', count: 10 });
   */
  next<
    Entity extends Types['entity'],
    const Options extends NextOptions<
      keyof RowOf<Types, Entity> | Types['path'],
      Record<keyof RowOf<Types, Entity> | Types['path'], unknown>
    > = object,
  >(entity: Entity, options?: Options): Promise<NextResult<RowOf<Types, Entity>, Options>>;

  /**
   * Reads one id from outside, and gives it as the property holds it. Anything else throws INVALID_PUBLIC_ID.
   *
   * @example
   * const id = keys.parseId(User, request.params.id);
   */
  parseId<Entity extends Types['entity']>(entity: Entity, text: unknown): KeyOf<RowOf<Types, Entity>>;

  /** The key as its column holds it, for raw SQL: a bigint, text or bytes. */
  storedId(entity: Types['entity'], id: unknown): bigint | string | Uint8Array;

  /** Whose a public id is, and the id as that entity's property holds it. Throws INVALID_PUBLIC_ID. */
  resolve(text: unknown): { entity: Types['entity']; id: string | bigint | number | Uint8Array };

  /** `parseId` as a Standard Schema, which is also a field of `z.object()`. */
  idSchema<Entity extends Types['entity']>(entity: Entity): IdSchema<KeyOf<RowOf<Types, Entity>>>;

  /**
   * A copy of a row, a list or a key, with each key and foreign key as a public id. `places` names what the schema does not.
   *
   * @example
   * keys.toPublic(Order, { items, nextCursor }, { items: Order, nextCursor: Order });
   */
  toPublic<Value, Entity extends Types['entity'] = Types['entity']>(
    entity: Entity,
    value: Value & NoStranger<Value, RowOf<Types, Entity>, Of<Types, Entity>['strangers']>,
    places?: Places<Types['entity']>,
  ): Public<Value, Of<Types, Entity>['brand']>;

  /** The way back, for a body or a filter. Throws INVALID_PUBLIC_ID. For one id, use `parseId`. */
  fromPublic<Entity extends Types['entity'], Input, Result = Private<Input, RowOf<Types, Entity>>>(
    entity: Entity,
    input: Input,
    places?: Places<Types['entity']>,
  ): Result;
  /** The same, where you name the type of the result. */
  fromPublic<Result = unknown>(
    entity: Types['entity'],
    input: unknown,
    places?: Places<Types['entity']>,
  ): Result;
}

/** The rows in a union that have a column which `Row` lacks. */
export type StrangersTo<Known, Others> = Others extends unknown
  ? keyof Others extends Known
    ? never
    : Others
  : never;

/** A handle before an adapter gives it the types of its own entities. */
export interface UntypedHandle extends KeysHandle {
  next(entity: unknown, options?: NextOptions): Promise<unknown>;
  parseId(entity: unknown, text: unknown): unknown;
  storedId(entity: unknown, id: unknown): unknown;
  resolve(text: unknown): { entity: unknown; id: unknown };
  idSchema(entity: unknown): IdSchema;
  toPublic(entity: unknown, value: unknown, places?: Places<unknown>): unknown;
  fromPublic(entity: unknown, input: unknown, places?: Places<unknown>): unknown;
}
