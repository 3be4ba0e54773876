import type {
  IdSchema,
  KeyChoice,
  KeyOf,
  KeyOptions,
  KeysHandle,
  NextOptions,
  NextResult,
  Places,
  Private,
  Public,
} from '../kit/index.js';
import type { DriverAdapter } from './internals.js';

type PayloadOf<Delegate> = Delegate extends {
  [tag: symbol]: { types: { payload: { name: infer Name extends string; scalars: infer Fields } } };
}
  ? { name: Name; fields: Fields }
  : never;

type Payloads<Client> = { [Name in keyof Client & string]: PayloadOf<Client[Name]> }[keyof Client & string];
type PathsOf<Payload> = Payload extends { name: infer Name extends string; fields: infer Fields }
  ? Name | `${Name}.${keyof Fields & string}`
  : never;

/** Any text where the client's type is unknown. */
type OrText<Names> = [Names] extends [never] ? string : Names;
type ModelName<Client> = OrText<Payloads<Client>['name']>;
type FieldsOf<Client, Name> = [Payloads<Client>] extends [never]
  ? Record<string, unknown>
  : Extract<Payloads<Client>, { name: Name }>['fields'];

export interface KeyflakeOptions<Client = unknown> extends KeyOptions {
  /** The client's driver adapter. Snowflakes and tickets need it, or a `store`. */
  adapter?: DriverAdapter;
  /** "Model" keys the @id field, "Model.field" any field. `false` exempts a model from `$allModels`. */
  models: { [Path in OrText<PathsOf<Payloads<Client>>> | '$allModels']?: KeyChoice | false };
}

/** Made away from `$extends`, it does not know its client, and takes any. */
export type Extension<Client> = unknown extends Client
  ? <Any>(client: Any) => Any
  : (client: Client) => Client;

export interface PrismaKeys<Client = unknown> extends KeysHandle {
  /** The key before the insert, in the field's own type. */
  next<
    Name extends ModelName<Client>,
    const Options extends NextOptions<keyof FieldsOf<Client, Name>, FieldsOf<Client, Name>> = object,
  >(model: Name, options?: Options): Promise<NextResult<FieldsOf<Client, Name>, Options>>;
  /** A copy of a row, a list or a key, with each key and foreign key as a public id. */
  toPublic<Value, Name extends ModelName<Client> = ModelName<Client>>(
    model: Name,
    value: Value,
    places?: Places<ModelName<Client>>,
  ): Public<Value, Name>;
  /** The way back, for an id, a body or a filter. Throws INVALID_PUBLIC_ID. */
  fromPublic<Name extends ModelName<Client>, Input, Result = Private<Input, FieldsOf<Client, Name>>>(
    model: Name,
    input: Input,
    places?: Places<ModelName<Client>>,
  ): Result;
  fromPublic<Result = unknown>(
    model: ModelName<Client>,
    input: unknown,
    places?: Places<ModelName<Client>>,
  ): Result;
  /** A Standard Schema that takes an id as the outside has it, and gives it as the property holds it. */
  idSchema<Name extends ModelName<Client>>(model: Name): IdSchema<KeyOf<FieldsOf<Client, Name>>>;
}
