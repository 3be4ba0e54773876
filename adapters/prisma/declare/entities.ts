// Describes a Prisma model to the kit.
import type { EntityInfo, KeySpec, PropertyInfo } from '../../kit/index.js';
import { largestInteger } from '../../sql/column-types.js';
import { FORMS } from './chosen-keys.js';
import type { HiddenFields } from './public-set-up.js';
import type { Field, Model } from './schema.js';

const INTEGER_BITS: Record<string, number> = { TinyInt: 8, SmallInt: 16, MediumInt: 24 };

/** The largest value of an `Int` field. */
function largestInt(nativeType = ''): bigint {
  return largestInteger(
    INTEGER_BITS[nativeType.replace(/^Unsigned/, '')] ?? 32,
    nativeType.startsWith('Unsigned'),
  );
}

export function describeModel(
  model: Model,
  keys: Map<Field, KeySpec>,
  hidden: HiddenFields,
  defaultSchema?: string,
): EntityInfo<string> {
  function describe(field: Field): PropertyInfo<string> {
    if (model.relations.includes(field)) return { relation: field.type };
    const { column, isId, isOptional, references, native } = field;
    const as = FORMS[field.type] ?? 'string';
    return {
      key: keys.get(field),
      references: references && { entity: references.model, property: references.field },
      column,
      type: native?.type === 'Uuid' ? 'uuid' : field.type,
      isId,
      isNullable: isOptional,
      as,
      isText: as === 'string',
      max: as === 'number' ? largestInt(native?.type) : undefined,
      ...hidden.describe(model.name, field.name, keys.get(field)),
    };
  }
  const properties = Object.fromEntries([...model.fields].map(([name, field]) => [name, describe(field)]));
  function otherProperty(name: string): PropertyInfo<string> | undefined {
    if (name === '_min' || name === '_max' || model.compoundKeys.includes(name))
      return { relation: model.name };
    return ['_count', '_sum', '_avg', '_all'].includes(name) ? {} : undefined;
  }
  const { name, table, schema = defaultSchema, isView } = model;
  return { name, table, schema, isView, properties, otherProperty };
}
