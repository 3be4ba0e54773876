import type { KeyedEntity, KeyField, Property } from '../kit/index.js';
import { fieldFor } from './keyed-fields.js';
import type { Field, Model } from './schema.js';

export interface PrismaEntity extends KeyedEntity {
  /** Its keys and foreign keys. */
  holders: Map<string, KeyField>;
}

export function entitiesOf(
  schema: Map<string, Model>,
  keys: Map<Field, KeyField>,
): Map<string, PrismaEntity> {
  /** A foreign key may refer to another foreign key. */
  function originOf(start: Field): KeyField | undefined {
    let field: Field | undefined = start;
    for (let hops = 0; field?.references && hops <= schema.size; hops++)
      field = schema.get(field.references.model)?.fields.get(field.references.field);
    return field && keys.get(field);
  }

  const entities = new Map<string, PrismaEntity>();
  for (const model of schema.values()) {
    const [own, holders] = [new Map<string, KeyField>(), new Map<string, KeyField>()];
    const properties = new Map<string, Property>();
    for (const field of model.fields.values()) {
      const key = originOf(field);
      const holder = key && field.references ? fieldFor(model, field, key.spec) : key;
      if (holder) holders.set(field.name, holder);
      if (key && !field.references) own.set(field.name, key);
      properties.set(field.name, { key, holder });
    }
    const related = new Map(model.relations.map((field) => [field.name, field.type]));
    const property = (name: string) =>
      related.has(name) ? { entity: entities.get(related.get(name) as string) } : properties.get(name);
    entities.set(model.name, { name: model.name, keys: own, holders, property });
  }
  return entities;
}
