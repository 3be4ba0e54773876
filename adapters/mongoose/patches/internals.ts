// The ways to read Mongoose's private parts.
import mongoose, { type Connection, type Model, type Schema, type SchemaType } from 'mongoose';
import type { Driver } from '../../documents/index.js';

export type AnyModel = Model<Record<string, unknown>>;
export type AnyDocument = InstanceType<AnyModel>;

export const driver = mongoose.mongo as unknown as Driver;

export interface PathParts {
  schema?: Schema;
  /** The type of an array's items: the first in Mongoose 9, the second in 8. */
  embeddedSchemaType?: SchemaType;
  caster?: SchemaType;
  $isMongooseArray?: boolean;
  $isSchemaMap?: boolean;
}

/** What a path holds, once arrays are looked through. */
export function itemOf(path: SchemaType): SchemaType & PathParts {
  const parts = path as SchemaType & PathParts;
  const inner =
    parts.$isMongooseArray && !parts.schema ? (parts.embeddedSchemaType ?? parts.caster) : undefined;
  return inner ? itemOf(inner) : parts;
}

export function discriminatorsOf(schema: Schema): { field: string; value: unknown; schema: Schema }[] {
  type Mapped = Schema & { discriminatorMapping?: { key: string; value: unknown } };
  return Object.values<Mapped>(schema.discriminators ?? {}).flatMap((each) =>
    each.discriminatorMapping && each !== schema
      ? { field: each.discriminatorMapping.key, value: each.discriminatorMapping.value, schema: each }
      : [],
  );
}

/** Undefined for a subdocument that has no parent, such as one in an update. */
export function modelOf(document: object): AnyModel | undefined {
  const owner = (document as { ownerDocument?(): object }).ownerDocument?.() ?? document;
  return owner instanceof mongoose.Model ? (owner.constructor as AnyModel) : undefined;
}

/** A discriminator's documents live in the collection of its base model. */
export function baseModelOf(model: AnyModel): AnyModel {
  return (model.baseModelName && (model.db.models[model.baseModelName] as AnyModel | undefined)) || model;
}

/** A discriminator's model is initialised before it is told of its base. */
export function isUnattachedDiscriminator(model: AnyModel): boolean {
  const { discriminatorMapping } = model.schema as { discriminatorMapping?: { isRoot: boolean } };
  return discriminatorMapping?.isRoot === false && !model.baseModelName;
}

/** The Mongoose instance of a connection, and the connections that `useDb` joins it to. */
export function relativesOf(connection: Connection): unknown[] {
  const { base, otherDbs = [] } = connection as { base?: object; otherDbs?: object[] };
  return [base, ...otherDbs];
}

/** Whether a value is a row that `populate` put at the path, or one that is being set in place of such. */
export function isPopulatedValue(
  path: SchemaType,
  value: unknown,
  document: unknown,
  init: unknown,
): boolean {
  const { _isRef } = mongoose.SchemaType as unknown as { _isRef(...args: unknown[]): boolean };
  return _isRef(path, value, document, init);
}

export function castPopulated(path: SchemaType, args: unknown[]): unknown {
  const [value, document, init, , options] = args;
  const { _castRef } = path as unknown as { _castRef(...args: unknown[]): unknown };
  return _castRef.call(path, value, document, init, options);
}

/** A schema keeps the options of its plugins, where logging a query would show them. */
export function forgetSecret(schema: Schema, options: object | undefined): void {
  for (const use of (schema as { plugins?: { opts?: object }[] }).plugins ?? []) {
    if (use.opts === options) use.opts = { ...options, publicIds: undefined };
  }
}
