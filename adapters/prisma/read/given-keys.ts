// The keys that a call brings: in data, filters and relations.
import { isRounded } from '../../../src/input/integer-id.js';
import { type KeyedEntity, type KeyField, mapKeys, type Property } from '../../kit/index.js';
import type { Model } from '../declare/schema.js';
import type { Call, Data } from '../patches/internals.js';

const UNPADDED = /^[1-9]\d{0,17}$/;

/** Refuses a key that was rounded on its way here. Pads one for a padded field, and adds its key to `padded`. */
export function checkGivenKeys(
  model: Model,
  entity: KeyedEntity,
  { operation, args }: Call,
  padded: Set<KeyField>,
): Data {
  function convert(value: unknown, { key, holder = key }: Property): unknown {
    if (!key || holder?.spec.type !== 'integer' || key.spec.isPublic) return value;
    if (isRounded(value) && value > 0) holder.parse(value);
    if (holder.facts.as !== 'padded' || typeof value !== 'string' || !UNPADDED.test(value)) return value;
    padded.add(key);
    return holder.format(holder.parse(value));
  }

  if (!operation.startsWith('createMany') || !Array.isArray(args.data))
    return mapKeys(entity, args, { convert }) as Data;
  // These rows have no relations, and a full walk would slow a bulk insert.
  for (const name of model.fields.keys()) {
    const property = entity.property(name);
    if (!property?.key) continue;
    for (const row of args.data as (Data | undefined)[]) {
      if (row?.[name] !== undefined) row[name] = convert(row[name], property);
    }
  }
  return args;
}
