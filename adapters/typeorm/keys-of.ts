import type { DataSource, EntityTarget, ObjectLiteral } from 'typeorm';
import {
  invalidOption,
  type KeysHandle,
  type NextOptions,
  type NextResult,
  type Public,
} from '../kit/index.js';
import { keysFor } from './host.js';

export interface TypeormKeys extends KeysHandle {
  /** The key before the insert, in the property's own type. */
  next<
    Entity extends ObjectLiteral,
    const Options extends NextOptions<(keyof Entity & string) | `${string}.${string}`> = object,
  >(entity: EntityTarget<Entity>, options?: Options): Promise<NextResult<Entity, Options>>;
  /** A copy of a row, a list or a key, with each key and foreign key as a public id. */
  toPublic<Value>(entity: EntityTarget<ObjectLiteral>, value: Value): Public<Value>;
  /** The way back, for an id, a body or a filter. Throws INVALID_PUBLIC_ID. */
  fromPublic<Result = unknown>(entity: EntityTarget<ObjectLiteral>, input: unknown): Result;
}

/** The keys of a data source. It may be called before `initialize()`, and used after. */
export function keysOf(dataSource: DataSource): TypeormKeys {
  if (typeof dataSource?.getMetadata !== 'function')
    throw invalidOption('dataSource', dataSource, 'a DataSource');
  return keysFor(dataSource).handle as TypeormKeys;
}
