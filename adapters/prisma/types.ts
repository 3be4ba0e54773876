// The types of the extension's options and handle, worked out from the generated client.
import type { EntityKeys, EntityTypes, KeyChoice, KeyOptions, StrangersTo } from '../kit/index.js';
import type { PublicColumns } from './declare/public-columns.js';
import type { DriverAdapter } from './patches/internals.js';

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

/** The options of `keyflake()`. */
export interface KeyflakeOptions<Client = unknown> extends KeyOptions {
  /** The client's driver adapter. Snowflakes and tickets need it, or a `store`. */
  adapter?: DriverAdapter;
  /** The export of the generated `keyflake.ts`, for a schema with `@keyflake` comments. */
  publicColumns?: PublicColumns;
  /** "Model" keys the @id field, "Model.field" any field. `false` exempts a model from `$allModels`. */
  models?: { [Path in OrText<PathsOf<Payloads<Client>>> | '$allModels']?: KeyChoice | false };
}

/** Made away from `$extends`, it does not know its client, and takes any. */
export type Extension<Client> = unknown extends Client
  ? <Any>(client: Any) => Any
  : (client: Client) => Client;

interface PrismaTypes<Client> extends EntityTypes {
  entity: ModelName<Client>;
  row: FieldsOf<Client, this['given']>;
  path: never;
  brand: this['given'];
  strangers: StrangersTo<keyof this['row'], Payloads<Client>['fields']>;
}

/** The keys of a client. An entity is the name of a model. */
export type PrismaKeys<Client = unknown> = EntityKeys<PrismaTypes<Client>>;
