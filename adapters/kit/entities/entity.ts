import type { KeyField } from '../keys/field.js';

/** An entity, model, collection or subdocument, as the kit sees it. */
export interface KeyedEntity {
  name: string;
  /** The fields that get keys, by property. */
  keys: ReadonlyMap<string, KeyField>;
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

/** The key that a bare value stands for. */
export function idOf({ keys }: KeyedEntity): KeyField | undefined {
  const [id, other] = [...keys.values()].filter(({ facts }) => facts.isId);
  return other ? undefined : id;
}
