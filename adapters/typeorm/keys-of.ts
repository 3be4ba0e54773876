import type { DataSource, EntityManager, EntityTarget, ObjectLiteral } from 'typeorm';
import {
  type IdSchema,
  invalidOption,
  type KeyOf,
  type KeysHandle,
  type NextOptions,
  type NextResult,
  type Places,
  type Private,
  type Public,
} from '../kit/index.js';
import { keysFor } from './host.js';
import { partsOf } from './internals.js';

export interface TypeormKeys extends KeysHandle {
  /** The key before the insert, in the property's own type. */
  next<
    Entity extends ObjectLiteral,
    const Options extends NextOptions<
      (keyof Entity & string) | `${string}.${string}`,
      Entity & Record<`${string}.${string}`, unknown>
    > = object,
  >(entity: EntityTarget<Entity>, options?: Options): Promise<NextResult<Entity, Options>>;
  /** A copy of a row, a list or a key, with each key and foreign key as a public id. */
  toPublic<Value, Entity extends ObjectLiteral = ObjectLiteral>(
    entity: EntityTarget<Entity>,
    value: Value,
    places?: Places<EntityTarget<ObjectLiteral>>,
  ): Public<Value, BrandOf<Entity>>;
  /** The way back, for an id, a body or a filter. Throws INVALID_PUBLIC_ID. */
  fromPublic<Entity extends ObjectLiteral, Input, Result = Private<Input, Entity>>(
    entity: EntityTarget<Entity>,
    input: Input,
    places?: Places<EntityTarget<ObjectLiteral>>,
  ): Result;
  fromPublic<Result = unknown>(
    entity: EntityTarget<ObjectLiteral>,
    input: unknown,
    places?: Places<EntityTarget<ObjectLiteral>>,
  ): Result;
  /** A Standard Schema that takes an id as the outside has it, and gives it as the property holds it. */
  idSchema<Entity extends ObjectLiteral>(entity: EntityTarget<Entity>): IdSchema<KeyOf<Entity>>;
}

/** An entity that is given by its name has no type. */
type BrandOf<Entity> = string extends keyof Entity ? unknown : Entity;

/** The keys of a data source, or of a transaction's manager. It may be called before `initialize()`, and used after. */
export function keysOf(source: DataSource | EntityManager): TypeormKeys {
  const { dataSource, runner } = partsOf(source);
  if (typeof dataSource?.getMetadata !== 'function')
    throw invalidOption('dataSource', source, 'a DataSource or an EntityManager');
  const keys = keysFor(dataSource);
  return (runner ? keys.handleOn(runner) : keys.handle) as TypeormKeys;
}
