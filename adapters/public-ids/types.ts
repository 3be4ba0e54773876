// What the compiler knows of public ids.

/**
 * The public id of one entity. Any plain string is taken as one, so an id from a URL needs no cast; another
 * entity's public id is not.
 */
export type PublicId<Entity = string> = string & { readonly __publicIdOf?: Entity };

type NumberedId = 'id' | '_id';
type IdOf<Entity> = unknown extends Entity ? string : PublicId<Entity>;
/** An id that says whose it is keeps its type. */
type AsPublicId<T, Entity> = T extends null | undefined
  ? T
  : '__publicIdOf' extends keyof T
    ? T
    : IdOf<Entity>;

/** What `toPublic` makes of a type. A number may be a key or not, which only its name can hint at. */
export type Public<T, Entity = unknown> = T extends bigint | { _bsontype: 'ObjectId' | 'Binary' | 'Long' }
  ? IdOf<Entity>
  : T extends string | number | boolean | Date | Uint8Array
    ? T
    : T extends readonly (infer Item)[]
      ? Public<Item, Entity>[]
      : T extends { toJSON(): infer Json }
        ? unknown extends Json
          ? unknown
          : PublicFields<Json, Entity>
        : T extends object
          ? PublicFields<T, Entity>
          : T;

type PublicFields<T, Entity> = {
  [Name in keyof T as T[Name] extends (...args: never[]) => unknown ? never : Name]: Name extends NumberedId
    ? AsPublicId<T[Name], Entity>
    : Name extends `${string}Id`
      ? Public<T[Name]> | (T[Name] & (number | Uint8Array) extends never ? never : string)
      : Public<T[Name]>;
};

/** The type of a row's id, if it is known. */
export type KeyOf<Row, Id = 'id'> = Id extends keyof Row
  ? 0 extends 1 & Row[Id]
    ? unknown
    : NonNullable<Row[Id]>
  : unknown;

/** What `fromPublic` makes of an id, a list of them, or a body whose fields are the row's. */
export type Private<Input, Row, Id = 'id'> = Input extends string
  ? KeyOf<Row, Id>
  : Input extends readonly (infer Item)[]
    ? Private<Item, Row, Id>[]
    : Input extends object
      ? { [Name in keyof Input]: Name extends keyof Row ? FieldOf<Input[Name], Row[Name]> : unknown }
      : Input extends null | undefined
        ? Input
        : unknown;

type FieldOf<Given, Stored> = Given extends string
  ? NonNullable<Stored>
  : Given extends object
    ? unknown
    : Given;

/** A validator for Standard Schema, with its JSON Schema. */
export interface IdSchema<Output = unknown> {
  /** Makes it a field of `z.object()`, in Zod 4. */
  readonly _zod: { readonly input: string; readonly output: Output };
  readonly '~standard': {
    readonly version: 1;
    readonly vendor: 'keyflake';
    readonly types?: { readonly input: string; readonly output: Output };
    validate(
      value: unknown,
    ):
      | { readonly value: Output; readonly issues?: undefined }
      | { readonly issues: readonly { readonly message: string }[] };
    readonly jsonSchema: Record<
      'input' | 'output',
      (options?: { readonly target?: string }) => Record<string, unknown>
    >;
  };
}
