// An entity as the kit sees it, once an adapter's description has been read.
import type { FieldFacts, KeyField } from './field.js';

/** What an adapter may say of an entity as a whole. */
export interface EntityFacts {
  /** Public ids are made under this name. */
  name: string;
  /** Default: the name. */
  table?: string;
  schema?: string;
  isView?: boolean;
  /** Its rows are instances of a class of their own. */
  hasClass?: boolean;
  /** The library knows only the columns that the user has named. */
  hasUnlistedColumns?: boolean;
  /** A row leaves out the fields that have no value, as a document does. */
  omitsEmptyFields?: boolean;
}

/** An entity, model, collection or subdocument. */
export interface KeyedEntity extends EntityFacts {
  /** What the user calls it: its class, table or name. */
  given?: unknown;
  /** The fields that get keys, by property. */
  keys: ReadonlyMap<string, KeyField>;
  /** Those, and the fields whose keys the database or the library makes. */
  ownKeys: readonly KeyField[];
  /** The one property that identifies a row. It may hold another entity's key. */
  idProperty?: string;
  propertyNames: readonly string[];
  /** Undefined for a name that is not one of its properties. */
  property(name: string): Property | undefined;
}

/** With neither `key` nor `entity`, the property is plain data. With both, it holds a key or the row that has it. */
export interface Property {
  /** The field whose keys it holds: its own, or the one that it refers to. */
  key?: KeyField;
  /** For a foreign key whose type differs from its key's: a key as this property holds it. */
  holder?: KeyField;
  entity?: KeyedEntity;
  /** A foreign key to a column that is no key of keyflake's. */
  leadsTo?: { entity: KeyedEntity; name: string };
  /** A reference whose target is not known, or depends on the row. */
  isUnresolved?: boolean;
  column?: string;
  /** The column's type, by the database's or the library's name for it. */
  type?: string;
  as?: FieldFacts['as'];
}

/** What a bare value or a row of this entity is. */
export function placeOf(entity: KeyedEntity): Property {
  const { idProperty } = entity;
  const { key = idOf(entity), holder } =
    (idProperty === undefined ? undefined : entity.property(idProperty)) ?? {};
  return { entity, key, holder };
}

/** The entity's own key that identifies a row. */
export function idOf({ ownKeys }: KeyedEntity): KeyField | undefined {
  const [id, other] = ownKeys.filter(({ facts }) => facts.isId);
  return other ? undefined : id;
}

/** An object inside a row, which has no keys of its own. */
export function nestedEntity(name: string, property: KeyedEntity['property']): KeyedEntity {
  return { name, keys: new Map(), ownKeys: [], propertyNames: [], property };
}
