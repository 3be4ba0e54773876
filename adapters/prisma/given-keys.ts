import { type KeyedEntity, type KeyField, mapKeys } from '../kit/index.js';
import type { Call, Data } from './internals.js';
import type { Model } from './schema.js';

/** Refuses a key that was rounded on its way here, and pads one for a padded field: in data, filters and relations. */
export function checkGivenKeys(model: Model, entity: KeyedEntity, { operation, args }: Call): Data {
  if (!operation.startsWith('createMany') || !Array.isArray(args.data))
    return mapKeys(entity, args, {
      convert: (value, { key, holder = key }) => checked(holder, value),
    }) as Data;
  // These rows have no relations, and a full walk would slow a bulk insert.
  for (const name of model.fields.keys()) {
    const { key, holder = key } = entity.property(name) ?? {};
    if (!holder) continue;
    for (const row of args.data as (Data | undefined)[]) {
      if (row?.[name] !== undefined) row[name] = checked(holder, row[name]);
    }
  }
  return args;
}

function checked(field: KeyField, value: unknown): unknown {
  if (field.spec.type !== 'integer') return value;
  if (typeof value === 'number' && value > Number.MAX_SAFE_INTEGER && Number.isFinite(value))
    field.parse(value);
  const isUnpadded =
    field.facts.as === 'padded' && typeof value === 'string' && /^[1-9]\d{15,17}$/.test(value);
  return isUnpadded ? field.format(field.parse(value)) : value;
}
