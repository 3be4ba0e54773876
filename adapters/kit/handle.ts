import { checkOptions } from '../../src/input/known-options.js';
import { invalidOption } from '../../src/input/options.js';
import type { KeyedEntity } from './entity.js';
import { fromPublic } from './from-public.js';
import type { KeyField } from './key-field.js';
import type { Keyring, KeysStatus } from './keyring.js';
import type { KeyMapping } from './map-keys.js';
import type { TableAccess } from './table-access.js';
import { idOf, toPublic } from './to-public.js';

export interface NextOptions<Field = string> {
  /** Default: the primary key, or the only field that has keys. */
  field?: Field;
  /** Gives an array of this many. */
  count?: number;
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

/** The part of a handle whose types are the same in every adapter. */
export interface KeysHandle {
  /** Takes the lease now: for start-up and readiness probes. */
  ready(): Promise<void>;
  status(): KeysStatus;
}

export interface HandleSource<Name> {
  keyrings(): Keyring[];
  /** Throws if the name is not that of an entity. */
  entityOf(name: Name): KeyedEntity;
  /** Outside any transaction. */
  access: TableAccess;
  mapOperator?: KeyMapping['mapOperator'];
  /** Waits until the client can be used. */
  open?(): Promise<unknown>;
}

/** What an adapter's `keysOf` returns, before the adapter gives it the types of its own rows. */
export function keysHandle<Name>(source: HandleSource<Name>) {
  const settings = () => source.keyrings().find(({ options }) => options.publicIds)?.options.publicIds;
  return {
    toPublic: (name: Name, value: unknown) => toPublic(source.entityOf(name), value, settings()),
    fromPublic: (name: Name, input: unknown) =>
      fromPublic(source.entityOf(name), input, settings(), source.mapOperator),

    async ready(): Promise<void> {
      await source.open?.();
      for (const keyring of source.keyrings()) await keyring.ready(source.access);
    },

    status(): KeysStatus {
      const all = source.keyrings().map((keyring) => keyring.status());
      const { workerId, leasedUntil } = all.find((each) => each.leasedUntil) ?? {};
      return { workerId, leasedUntil, lastError: all.find((each) => each.lastError)?.lastError };
    },

    async next(name: Name, options?: NextOptions): Promise<unknown> {
      const given = typeof options === 'number' ? 'a number' : options;
      if (typeof given === 'string')
        throw invalidOption('The options of next()', options, '{ field } or { count }');
      const { field, count } = checkOptions(given, { of: 'next()', vital: ['field', 'count'] });
      await source.open?.();
      const chosen = fieldOf(source.entityOf(name), field);
      const keyring = source.keyrings().find(({ fields }) => fields.includes(chosen)) as Keyring;
      const keys = await keyring.take(chosen, count ?? 1, source.access);
      return count === undefined ? keys[0] : keys;
    },
  };
}

function fieldOf(entity: KeyedEntity, property: string | undefined): KeyField {
  const { name, keys } = entity;
  const all = [...keys.values()];
  const usual = all.length === 1 ? all[0] : idOf(entity);
  const field = property === undefined ? usual : keys.get(property);
  if (field) return field;
  if (all.length === 0) throw invalidOption('The entity', name, 'one with a keyflake key');
  throw invalidOption(`The field of ${name}`, property, `one of ${[...keys.keys()].join(', ')}`);
}
