import { KeyflakeError } from '../../../src/errors.js';
import { addTo } from '../groups.js';
import type { KeyField } from '../keys/field.js';
import type { Key } from '../keys/types.js';
import { idOf, type KeyedEntity } from './entity.js';
import { type KeyMapping, mapKeys } from './map-keys.js';
import { codecOf, isShownAsIs, type PublicIdSettings } from './public-codec.js';

/** Reads every public id in a body or a filter. One walk finds them, so that each field's are decoded in one go. */
export function fromPublic(
  entity: KeyedEntity,
  input: unknown,
  settings: PublicIdSettings | undefined,
  mapOperator?: KeyMapping['mapOperator'],
): unknown {
  // Wrapped, so that a bare id or a list of them is read as the entity's own key.
  const root: KeyedEntity = {
    name: entity.name,
    keys: new Map(),
    property: () => ({ entity, key: idOf(entity) }),
  };
  const walk = (convert: KeyMapping['convert']) =>
    (mapKeys(root, { id: input }, { convert, mapOperator, isStrict: true }) as { id: unknown }).id;

  const given = new Map<KeyField, unknown[]>();
  walk((value, { key }) => {
    if (!isShownAsIs(key)) addTo(given, key, value);
    return value;
  });
  const decoded = new Map(
    [...given].map(([field, texts]) => [field, codecOf(field, settings).tryDecodeAll(texts).values()]),
  );
  return walk((value, { key, holder = key }, where) => {
    if (isShownAsIs(key)) return value;
    const id: Key | undefined = decoded.get(key)?.next().value;
    if (id !== undefined) return holder.format(id);
    // One message for every cause, so that it tells a forger nothing.
    throw new KeyflakeError(
      'INVALID_PUBLIC_ID',
      `${where} is not a public id of ${key.facts.entity}: it is a raw key, or is cut or altered, or was made for another entity or secret.`,
    );
  });
}
