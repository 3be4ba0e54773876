import { invalidOption, type KeyChoice, type KeySpec, keySpec } from '../kit/index.js';

export interface FieldChoices {
  /** Keys for top-level fields other than `_id`. */
  fields?: Record<string, KeyChoice>;
}

export const FIELD_OPTIONS = ['id', 'fields', 'allowMixedIds'];

/** The key of each field. `id` may be left out if there are others. */
export function specsOf({ id, fields }: FieldChoices & { id?: KeyChoice }): Map<string, KeySpec> {
  if (typeof fields === 'string' || Array.isArray(fields))
    throw invalidOption('fields', fields, 'an object such as { number: "ticket" }');
  const others = Object.entries(fields ?? {});
  const specs = new Map<string, KeySpec>(
    id === undefined && others.length > 0 ? [] : [['_id', keySpec(id as KeyChoice, 'id')]],
  );
  for (const [name, choice] of others) {
    if (!/^[^.$][^.]*$/.test(name))
      throw invalidOption('A name in fields', name, 'that of a top-level field');
    specs.set(name, keySpec(choice, `The key of ${name}`));
  }
  return specs;
}
