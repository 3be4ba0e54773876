// What `keysOf` returns, before an adapter gives it the types of its own rows.
import { KeyflakeError } from '../../../src/errors.js';
import { checkOptions } from '../../../src/input/known-options.js';
import { checkCount, invalidOption } from '../../../src/input/options.js';
import type { TableAccess } from '../../catalog/table-access.js';
import { Conversion } from '../../public-ids/conversion.js';
import { fromPublic, type MapOperator } from '../../public-ids/from-public.js';
import { idSchema } from '../../public-ids/id-schema.js';
import { parseId, storedId, tryResolve, unresolved } from '../../public-ids/parse-id.js';
import type { PublicSchema } from '../../public-ids/schema.js';
import { toPublic } from '../../public-ids/to-public.js';
import { idOf, type KeyedEntity } from '../declare/entity.js';
import type { KeyField } from '../declare/field.js';
import type { GeneratedField } from '../sources/generated-field.js';
import { Batches } from '../write/batches.js';
import { fillAndWrite } from '../write/write.js';
import type { KeysStatus, UntypedHandle } from './types.js';

interface HandleParts {
  schema: PublicSchema;
  allFields(): GeneratedField[];
  toStored(entity: unknown, property: string, value: unknown): unknown;
  access(): TableAccess;
  mapOperator?: MapOperator;
  open(): Promise<unknown>;
}

export function createHandle(parts: HandleParts): UntypedHandle {
  const { schema } = parts;
  const entityOf = (name: unknown) => schema.entities.find(name);

  return {
    toPublic: (name, value, places) => toPublic(entityOf(name), value, new Conversion(schema, places)),
    fromPublic: (name, input, places) =>
      fromPublic(entityOf(name), input, new Conversion(schema, places), parts.mapOperator),
    parseId: (name, text) => parseId(schema, entityOf(name), text),
    storedId: (name, id) => storedId(schema, entityOf(name), id),
    resolve: (text) => tryResolve(schema, text) ?? unresolved(),
    idSchema: (name) => idSchema(schema, () => entityOf(name)),
    status: () => statusOf(parts.allFields()),

    async ready() {
      await parts.open();
      for (const field of parts.allFields()) await field.ready(parts.access());
    },

    async next(name, options) {
      if (typeof options === 'number' || typeof options === 'string')
        throw invalidOption('The options of next()', options, '{ field } or { count }');
      const { field: property, count, scope } = checkOptions(options, 'next()', ['field', 'count', 'scope']);
      await parts.open();
      const field = fieldOf(entityOf(name), property) as GeneratedField;
      const isForRow = scope !== undefined || (field.isGapless && field.scope.length === 0);
      const keys = await (isForRow
        ? takeForScope(parts, name, field, count ?? 1, Object(scope))
        : takeAhead(field, count ?? 1, parts.access()));
      return count === undefined ? keys[0] : keys;
    },
  };
}

/** A scoped or gapless number is taken as for a new row, which has only its scope. */
async function takeForScope(
  parts: HandleParts,
  entity: unknown,
  field: GeneratedField,
  count: number,
  scope: Record<string, unknown>,
): Promise<unknown[]> {
  const stray = Object.keys(scope).find((each) => !field.scope.includes(each));
  if (stray) throw invalidOption(`The scope of ${field.label}`, stray, field.scope.join(', ') || 'left out');
  const keys: unknown[] = [];
  const row = {
    entity,
    get: (property: string) =>
      scope[property] == null ? undefined : parts.toStored(entity, property, scope[property]),
    set: (_: string, key: unknown) => void keys.push(key),
  };
  const batches = new Batches();
  for (let left = checkCount(count); left > 0; left--) batches.addKeyless(field, row);
  return fillAndWrite(batches.inOrder(), parts.access, () => keys);
}

function statusOf(fields: GeneratedField[]): KeysStatus {
  const stores = fields.map(({ clientStore }) => clientStore);
  const { workerId, leasedUntil, lastError } =
    stores.map(({ snowflakes }) => snowflakes.status()).find(Boolean) ?? {};
  return { workerId, leasedUntil, lastError: lastError ?? stores.find((each) => each.lastError)?.lastError };
}

/** Keys for rows that are not yet being written. */
async function takeAhead(field: GeneratedField, count: number, access: TableAccess): Promise<unknown[]> {
  if (field.needsRow)
    throw new KeyflakeError(
      'UNSUPPORTED',
      `${field.label} is ${field.isGapless ? 'gapless' : 'scoped'}, so its number depends on its row. Give next() its scope: { ${field.scope.join(', ')} }.`,
    );
  const keys = await field.take({ count: checkCount(count), scope: [], access });
  return keys.map((key) => field.format(key));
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
