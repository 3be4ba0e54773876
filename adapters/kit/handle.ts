// What `keysOf` returns, before an adapter gives it the types of its own rows.
import { KeyflakeError } from '../../src/errors.js';
import { checkOptions } from '../../src/input/known-options.js';
import { checkCount, invalidOption } from '../../src/input/options.js';
import { Conversion, type Places } from '../public-ids/conversion.js';
import { fromPublic, type MapOperator } from '../public-ids/from-public.js';
import { idSchema } from '../public-ids/id-schema.js';
import { parseId, storedId, tryResolve, unresolved } from '../public-ids/parse-id.js';
import type { PublicSchema } from '../public-ids/schema.js';
import { toPublic } from '../public-ids/to-public.js';
import { idOf, type KeyedEntity } from './entities/entity.js';
import type { KeysStatus, NextOptions } from './handle-types.js';
import type { KeyField } from './keys/field.js';
import type { Supply } from './supply.js';
import type { TableAccess } from './table-access.js';
import { fillAndWrite } from './write.js';

interface HandleParts<Name> {
  schema: PublicSchema;
  supplies(): Supply[];
  supplyOf(field: KeyField): Supply;
  toStored(name: Name, property: string, value: unknown): unknown;
  access(): TableAccess;
  mapOperator?: MapOperator;
  open(): Promise<unknown>;
}

export function createHandle<Name>(parts: HandleParts<Name>) {
  const { schema } = parts;
  const entityOf = (name: Name) => schema.entities.find(name);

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
      toPublic(entityOf(name), value, new Conversion(schema, places)),
    fromPublic: (name: Name, input: unknown, places?: Places<Name>) =>
      fromPublic(entityOf(name), input, new Conversion(schema, places), parts.mapOperator),
    parseId: (name: Name, text: unknown) => parseId(schema, entityOf(name), text),
    storedId: (name: Name, id: unknown) => storedId(schema, entityOf(name), id),
    resolve: (text: unknown) => tryResolve(schema, text) ?? unresolved(),
    idSchema: (name: Name) => idSchema(schema, () => entityOf(name)),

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
      const supply = parts.supplyOf(fieldOf(entityOf(name), field));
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
  if (field && !field.spec.isExisting) return field;
  const existing = entity.ownKeys.find(
    ({ spec, facts }) => spec.isExisting && (property ?? facts.property) === facts.property,
  );
  if (existing)
    throw new KeyflakeError(
      'UNSUPPORTED',
      `keyflake does not make the keys of ${existing.label}, so there is none before the insert. Read it from the inserted row, or take snowflakes.`,
    );
  if (all.length === 0) throw invalidOption('The entity', name, 'one with a keyflake key');
  throw invalidOption(`The field of ${name}`, property, `one of ${[...keys.keys()].join(', ')}`);
}
