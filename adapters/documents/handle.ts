// What `keysOf` returns for a collection or a model.
import {
  type IdSchema,
  KeyflakeError,
  type KeyOf,
  type Keys,
  type KeysHandle,
  type NextOptions,
  type NextResult,
  type Places,
  type Public,
} from '../kit/index.js';
import type { Shape } from './declare/shape.js';

type Id<Row> = KeyOf<Row, '_id'>;

/** The keys of one collection or model, whose documents are of type `Row`. As in the other adapters, a call may name an entity first. */
export interface DocumentKeys<Row> extends KeysHandle {
  /** The key before the insert, in the field's own type. */
  next<const Options extends NextOptions<keyof Row, Row> = object>(
    options?: Options,
  ): Promise<NextResult<Row, Options, '_id'>>;
  /** Reads one id from outside, and gives it as the field holds it. Anything else throws INVALID_PUBLIC_ID. */
  parseId(text: unknown): Id<Row>;
  /** The same, for an id of another collection or model. */
  parseId(entity: object, text: unknown): Id<Row>;
  /** The key as the server holds it, for raw commands. */
  storedId(id: unknown): Id<Row>;
  /** The same, for a key of another collection or model. */
  storedId(entity: object, id: unknown): Id<Row>;
  /** The collection or model that a public id belongs to, and the id as its field holds it. */
  resolve(text: unknown): { entity: object; id: unknown };
  /** `parseId` as a Standard Schema, which is also a field of `z.object()`. */
  idSchema(entity?: object): IdSchema<Id<Row>>;
  /** A copy of a document, a list or a key, with each key and reference as a public id. */
  toPublic<Value>(entity: Entity, value: Value, places?: Places<object>): Public<Value>;
  /** The same, for this collection or model. */
  toPublic<Value>(value: Value, places?: Places<object>): Public<Value>;
  /** The way back, for a body or a filter. Throws INVALID_PUBLIC_ID. For one id, use `parseId`. */
  fromPublic<Result = unknown>(entity: Entity, input: unknown, places?: Places<object>): Result;
  /** The same, for this collection or model. */
  fromPublic<Result = unknown>(input: unknown, places?: Places<object>): Result;
}

/** A model or a collection. */
type Entity = { modelName: string; schema: object } | { namespace: string; collectionName: string };

export interface KeyedDocuments {
  /** The collection or the model. */
  entity: object;
  keys: Keys<Shape>;
  shape: Shape;
}

interface HandleParts {
  /** Asked each time, since a discriminator changes its model. */
  current(): KeyedDocuments;
  /** All those of the client or the connection. */
  all(): KeyedDocuments[];
  isEntity(value: unknown): boolean;
}

export function documentHandle<Row>({ current, all, isEntity }: HandleParts): DocumentKeys<Row> {
  const handle = () => current().keys.handle;

  /** A call's entity, its value and its places. */
  function argumentsOf(given: unknown[]): [unknown, unknown, Places<unknown> | undefined] {
    const [entity, value, places] = isEntity(given[0]) ? given : [current().entity, ...given];
    // `rows.map(keys.toPublic)` passes a number as the places.
    const named = typeof places === 'object' ? (places as Places<unknown>) : undefined;
    return [entity === current().entity ? current().shape : entity, value, named];
  }

  function resolve(text: unknown) {
    let refusal: unknown;
    for (const { entity, keys, shape } of [current(), ...all()]) {
      try {
        const found = keys.handle.resolve(text);
        if ((found.entity as Shape).name === shape.name) return { entity, id: found.id };
      } catch (error) {
        if (!(error instanceof KeyflakeError) || error.code !== 'INVALID_PUBLIC_ID') throw error;
        refusal = error;
      }
    }
    throw refusal ?? new KeyflakeError('INVALID_PUBLIC_ID', 'This is the public id of a subdocument.');
  }

  const withEntity =
    (method: 'toPublic' | 'fromPublic' | 'parseId' | 'storedId' | 'idSchema') =>
    (...given: unknown[]) =>
      handle()[method](...argumentsOf(given));

  return {
    ready: () => handle().ready(),
    status: () => handle().status(),
    next: (options?: NextOptions) => handle().next(current().shape, options),
    toPublic: withEntity('toPublic'),
    fromPublic: withEntity('fromPublic'),
    parseId: withEntity('parseId'),
    storedId: withEntity('storedId'),
    idSchema: withEntity('idSchema'),
    resolve,
  } as DocumentKeys<Row>;
}
