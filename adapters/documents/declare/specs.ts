// Checks the `id` and `fields` options of MongoDB and Mongoose.
import {
  invalidOption,
  type KeyChoice,
  KeyflakeError,
  type KeyOptions,
  type KeySpec,
  keySpec,
} from '../../kit/index.js';

export interface FieldChoices {
  /** Keys for top-level fields other than `_id`. */
  fields?: Record<string, KeyChoice>;
}

export const FIELD_OPTIONS = ['id', 'fields', 'allowMixedIds'];

/** The ObjectIds that the driver and Mongoose make themselves. */
export const OWN_OBJECT_IDS: KeySpec = { ...keySpec('objectid', 'id'), isExisting: true };

/** The key of each field. With no `id`, the library's own ObjectIds stay, and `publicIds` hides them. */
export function specsOf({
  id,
  fields,
  publicIds,
}: FieldChoices & KeyOptions & { id?: KeyChoice }): Map<string, KeySpec> {
  if (typeof fields === 'string' || Array.isArray(fields))
    throw invalidOption('fields', fields, 'an object such as { number: "ticket" }');
  const others = Object.entries(fields ?? {});
  const specs = new Map<string, KeySpec>();
  if (id === undefined && publicIds) specs.set('_id', OWN_OBJECT_IDS);
  else if (id !== undefined || others.length === 0) specs.set('_id', madeKey(id as KeyChoice, 'id'));
  for (const [name, choice] of others) {
    if (!/^[^.$][^.]*$/.test(name))
      throw invalidOption('A name in fields', name, 'that of a top-level field');
    specs.set(name, madeKey(choice, `The key of ${name}`));
  }
  return specs;
}

export function madeKey(choice: KeyChoice, where: string): KeySpec {
  const spec = keySpec(choice, where);
  if (!spec.isExisting) return spec;
  throw new KeyflakeError(
    'UNSUPPORTED',
    `${where} is "increment", and MongoDB has none. Take tickets; or, to hide the ObjectIds that you have, leave out id and give publicIds.`,
  );
}
