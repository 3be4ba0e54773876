import { KeyflakeError } from '../../src/errors.js';
import { checkOptions } from '../../src/input/known-options.js';
import { checkCount, invalidOption } from '../../src/input/options.js';
import { idOf, type KeyedEntity } from './entities/entity.js';
import { fromPublic } from './entities/from-public.js';
import type { KeyMapping } from './entities/map-keys.js';
import type { PublicIdSettings } from './entities/public-codec.js';
import { toPublic } from './entities/to-public.js';
import type { KeyField } from './keys/field.js';
import { onePerSource, type Supply } from './supply.js';
import type { TableAccess } from './table-access.js';

export interface KeysStatus {
  /** Both are undefined while no lease is held. */
  workerId?: number;
  leasedUntil?: Date;
  /** Why the latest key or renewal failed; gone once one has succeeded. */
  lastError?: KeyflakeError;
}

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

interface HandleParts<Name> {
  supplies(): Supply[];
  supplyOf(field: KeyField): Supply;
  entityOf(name: Name): KeyedEntity;
  /** For a key that has none of its own. */
  publicIds(): PublicIdSettings | undefined;
  access(): TableAccess;
  mapOperator?: KeyMapping['mapOperator'];
  open?(): Promise<unknown>;
}

/** What an adapter's `keysOf` returns, before the adapter gives it the types of its own rows. */
export function createHandle<Name>(parts: HandleParts<Name>) {
  return {
    toPublic: (name: Name, value: unknown) => toPublic(parts.entityOf(name), value, parts.publicIds()),
    fromPublic: (name: Name, input: unknown) =>
      fromPublic(parts.entityOf(name), input, parts.publicIds(), parts.mapOperator),

    async ready(): Promise<void> {
      await parts.open?.();
      for (const supply of onePerSource(parts.supplies())) await supply.ready(parts.access());
    },

    status: () => statusOf(parts.supplies()),

    async next(name: Name, options?: NextOptions): Promise<unknown> {
      if (typeof options === 'number' || typeof options === 'string')
        throw invalidOption('The options of next()', options, '{ field } or { count }');
      const { field, count } = checkOptions(options, { of: 'next()', vital: ['field', 'count'] });
      await parts.open?.();
      const keys = await takeAhead(
        parts.supplyOf(fieldOf(parts.entityOf(name), field)),
        count ?? 1,
        parts.access(),
      );
      return count === undefined ? keys[0] : keys;
    },
  };
}

export function statusOf(supplies: Supply[]): KeysStatus {
  const backends = supplies.map(({ backend }) => backend);
  const { workerId, leasedUntil, lastError } =
    backends.map(({ snowflakes }) => snowflakes.status()).find(Boolean) ?? {};
  return {
    workerId,
    leasedUntil,
    lastError: lastError ?? backends.find((each) => each.lastError)?.lastError,
  };
}

/** Keys for rows that are not yet being written. */
export async function takeAhead(supply: Supply, count: number, access: TableAccess): Promise<unknown[]> {
  const { field } = supply;
  const { label, isGapless, needsRow } = field;
  if (!needsRow)
    return (await supply.take({ count: checkCount(count), scope: [], access })).map((key) =>
      field.format(key),
    );
  throw new KeyflakeError(
    'UNSUPPORTED',
    `${label} is ${isGapless ? 'gapless' : 'scoped'}, so its number is made only as its row is inserted. Read it from the inserted row.`,
  );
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
