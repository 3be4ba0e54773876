import type { KeyField } from '../keys/field.js';

/** An entity, model, collection or subdocument, as the kit sees it. */
export interface KeyedEntity {
  name: string;
  /** The fields that get keys, by property. */
  keys: ReadonlyMap<string, KeyField>;
  /** The one property that identifies a row. It may hold another entity's key. */
  idProperty?: string;
  /** Undefined for a name that is not one of its properties. */
  property(name: string): Property | undefined;
}

/** With neither part, the property is plain data. With both, it holds a key or the row that has it. */
export interface Property {
  /** The field whose keys it holds: its own, or the one that it refers to. */
  key?: KeyField;
  /** For a foreign key whose type differs from its key's: a key as this property holds it. */
  holder?: KeyField;
  /** A reference whose target depends on the row. */
  isUnresolved?: boolean;
  entity?: KeyedEntity;
}

/** What a bare value or a row of this entity is. */
export function placeOf(entity: KeyedEntity): Property {
  const { idProperty } = entity;
  const { key = idOf(entity), holder } =
    (idProperty === undefined ? undefined : entity.property(idProperty)) ?? {};
  return { entity, key, holder };
}

/** The entity's own key that identifies a row. */
export function idOf({ keys }: KeyedEntity): KeyField | undefined {
  const [id, other] = [...keys.values()].filter(({ facts }) => facts.isId);
  return other ? undefined : id;
}
