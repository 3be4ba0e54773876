import { KeyflakeError } from '../../src/errors.js';
import { checkOptions } from '../../src/input/known-options.js';
import { checkCount, invalidOption } from '../../src/input/options.js';
import { Conversion, type Places } from './entities/conversion.js';
import { idOf, type KeyedEntity } from './entities/entity.js';
import { fromPublic } from './entities/from-public.js';
import { idSchema } from './entities/id-schema.js';
import type { KeyMapping } from './entities/map-keys.js';
import type { PublicIdSettings } from './entities/public-codec.js';
import { toPublic } from './entities/to-public.js';
import type { KeyField } from './keys/field.js';
import type { Supply } from './supply.js';
import type { TableAccess } from './table-access.js';
import { fillAndWrite } from './write.js';

export interface KeysStatus {
  /** Both are undefined while no lease is held. */
  workerId?: number;
  leasedUntil?: Date;
  /** Why the latest key or renewal failed; gone once one has succeeded. */
  lastError?: KeyflakeError;
}

export interface NextOptions<Field = string, Row = Record<string, unknown>> {
  /** Default: the primary key, or the only field that has keys. */
  field?: Field;
  /** Gives an array of this many. */
  count?: number;
  /** For a scoped ticket: the values that choose its counter, as a row has them. */
  scope?: { [Name in keyof Row]?: unknown };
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
  entities(): KeyedEntity[];
  entityOfRow(row: object): KeyedEntity | undefined;
  toStored(name: Name, property: string, value: unknown): unknown;
  /** For a key that has none of its own. */
  publicIds(): PublicIdSettings | undefined;
  access(): TableAccess;
  mapOperator?: KeyMapping['mapOperator'];
  open(): Promise<unknown>;
}

/** What an adapter's `keysOf` returns, before the adapter gives it the types of its own rows. */
export function createHandle<Name>(parts: HandleParts<Name>) {
  function conversionWith(places?: Places<Name>): Conversion {
    const { entities, entityOfRow } = parts;
    const around = { settings: parts.publicIds(), entities, entityOfRow };
    return new Conversion(around, places, (name) => parts.entityOf(name as Name));
  }

  /** A scoped or gapless number is taken as for a new row, which has only its scope. */
  async function takeForScope(name: Name, supply: Supply, count: number, scope: Record<string, unknown>) {
    const { field } = supply;
    const stray = Object.keys(scope).find((each) => !field.scope.includes(each));
    if (stray)
      throw invalidOption(`The scope of ${field.label}`, stray, field.scope.join(', ') || 'left out');
    const keys: unknown[] = [];
    const row = {
      get: (property: string) =>
        scope[property] == null ? undefined : parts.toStored(name, property, scope[property]),
      set: (_: string, key: unknown) => void keys.push(key),
    };
    const need = { keyless: Array(checkCount(count)).fill(row), given: [] };
    return fillAndWrite(new Map([[supply, need]]), parts.access(), () => keys);
  }

  return {
    toPublic: (name: Name, value: unknown, places?: Places<Name>) =>
      toPublic(parts.entityOf(name), value, conversionWith(places)),
    fromPublic: (name: Name, input: unknown, places?: Places<Name>) =>
      fromPublic(parts.entityOf(name), input, conversionWith(places), parts.mapOperator),
    idSchema: (name: Name) => idSchema(() => parts.entityOf(name), parts.publicIds),

    async ready(): Promise<void> {
      await parts.open();
      for (const supply of parts.supplies()) await supply.ready(parts.access());
    },

    status: () => statusOf(parts.supplies()),

    async next(name: Name, options?: NextOptions): Promise<unknown> {
      if (typeof options === 'number' || typeof options === 'string')
        throw invalidOption('The options of next()', options, '{ field } or { count }');
      const { field, count, scope } = checkOptions(options, 'next()', ['field', 'count', 'scope']);
      await parts.open();
      const supply = parts.supplyOf(fieldOf(parts.entityOf(name), field));
      const isForRow = scope !== undefined || (supply.field.isGapless && supply.field.scope.length === 0);
      const keys = await (isForRow
        ? takeForScope(name, supply, count ?? 1, Object(scope))
        : takeAhead(supply, count ?? 1, parts.access()));
      return count === undefined ? keys[0] : keys;
    },
  };
}

function statusOf(supplies: Supply[]): KeysStatus {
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
async function takeAhead(supply: Supply, count: number, access: TableAccess): Promise<unknown[]> {
  const { field } = supply;
  const { label, scope, needsRow } = field;
  if (!needsRow)
    return (await supply.take({ count: checkCount(count), scope: [], access })).map((key) =>
      field.format(key),
    );
  throw new KeyflakeError(
    'UNSUPPORTED',
    `${label} is ${field.isGapless ? 'gapless' : 'scoped'}, so its number depends on its row. Give next() its scope: { ${scope.join(', ')} }.`,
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
