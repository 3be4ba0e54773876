// `keysOf` for TypeORM.
import type { DataSource, EntityManager, EntitySchema, EntityTarget, ObjectLiteral } from 'typeorm';
import { type EntityKeys, type EntityTypes, invalidOption } from '../kit/index.js';
import { keysFor } from './host.js';
import { partsOf } from './patches/internals.js';

/** An entity that is given by its name has no type. */
type RowOf<Target> = Target extends abstract new (
  ...args: never[]
) => infer Row
  ? Row
  : Target extends EntitySchema<infer Row>
    ? Row
    : ObjectLiteral;

interface TypeormTypes extends EntityTypes {
  entity: EntityTarget<ObjectLiteral>;
  row: RowOf<this['given']>;
  path: `${string}.${string}`;
  brand: string extends keyof this['row'] ? unknown : this['row'];
  strangers: never;
}

/** The keys of a data source. An entity is its class, its schema or its name. */
export type TypeormKeys = EntityKeys<TypeormTypes>;

/** The keys of a data source, or of a transaction's manager. It may be called before `initialize()`, and used after. */
export function keysOf(source: DataSource | EntityManager): TypeormKeys {
  const { dataSource, runner } = partsOf(source);
  if (typeof dataSource?.getMetadata !== 'function')
    throw invalidOption('dataSource', source, 'a DataSource or an EntityManager');
  const keys = keysFor(dataSource);
  return (runner ? keys.handleOn(runner) : keys.handle) as unknown as TypeormKeys;
}
