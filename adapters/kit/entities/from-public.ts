import type { KeyField } from '../keys/field.js';
import type { Key } from '../keys/types.js';
import { type Conversion, unplaced } from './conversion.js';
import { type KeyedEntity, placeOf } from './entity.js';
import { hasKeyOf } from './envelopes.js';
import { isRecord, type KeyMapping, mapKeys } from './map-keys.js';
import { codecOf, isShownAsIs, notAPublicId } from './public-codec.js';

/** The words of the libraries' own filters and writes, under which an entity stays the same. */
const QUERY_WORDS = new Set(
  `where cursor data having AND OR NOT some every none is isNot include select create createMany connect connectOrCreate
  disconnect set update updateMany upsert delete deleteMany`.split(/\s+/),
);
/** Stands for the input itself, which no field of the user's can be called. */
const ROOT = '';

/** Reads every public id in a body or a filter. One walk finds them, so that each field's are decoded in one go. */
export function fromPublic(
  entity: KeyedEntity,
  input: unknown,
  conversion: Conversion,
  mapOperator?: KeyMapping['mapOperator'],
): unknown {
  // Wrapped, so that a bare id or a list of them is read as the entity's own key.
  const place = placeOf(entity);
  const root: KeyedEntity = { name: entity.name, keys: new Map(), property: () => place };
  const placeNamed = (name: string) => conversion.placeNamed(name);
  const walk = (mapping: KeyMapping) =>
    (
      mapKeys(root, { [ROOT]: input }, { ...mapping, placeNamed, mapOperator, isStrict: true }) as Record<
        string,
        unknown
      >
    )[ROOT];

  const given = new Map<KeyField, Set<unknown>>();
  walk({
    convert(value, { key }) {
      if (!isShownAsIs(key)) given.set(key, (given.get(key) ?? new Set()).add(value));
      return value;
    },
    onOther: (where, value, isDeclared) => conversion.checkUnplacedInput(where, value, isDeclared),
    onUnknown(owner, name, value) {
      // Under `buyer`, an invoice's id would be read, and then used as a customer's.
      const hasKeys = (each: unknown) => isRecord(each) && hasKeyOf(owner, Object.keys(each));
      const isKnown = QUERY_WORDS.has(name) || name.startsWith('$');
      if (conversion.isStrict && !isKnown && [value].flat().some(hasKeys))
        throw unplaced(`${owner.name}.${name}`);
    },
  });

  const decoded = new Map<KeyField, Map<unknown, Key | undefined>>();
  for (const [field, [...texts]] of given) {
    const keys = codecOf(field, conversion.settings).tryDecodeAll(texts);
    decoded.set(field, new Map(texts.map((text, at) => [text, keys[at]])));
  }
  return walk({
    convert(value, { key, holder = key }, where) {
      if (isShownAsIs(key)) return value;
      const id = decoded.get(key)?.get(value);
      if (id === undefined) throw notAPublicId(where.replace(/\.$/, '.id'), key);
      return holder.format(id);
    },
  });
}
