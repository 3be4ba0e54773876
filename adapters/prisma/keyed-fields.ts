import {
  type FieldFacts,
  invalidOption,
  type KeyChoice,
  KeyField,
  KeyflakeError,
  type KeySpec,
  keySpec,
  warn,
} from '../kit/index.js';
import type { Field, Model } from './schema.js';

type Choices = Record<string, KeyChoice | false | undefined>;

const FORMS: Record<string, FieldFacts['as']> = {
  BigInt: 'bigint',
  Int: 'number',
  Bytes: 'bytes',
  String: 'string',
};
/** The bits of an integer column's largest value, by native type. */
const INTEGER_BITS: Record<string, bigint> = {
  TinyInt: 7n,
  UnsignedTinyInt: 8n,
  SmallInt: 15n,
  UnsignedSmallInt: 16n,
  MediumInt: 23n,
  UnsignedMediumInt: 24n,
  UnsignedInt: 32n,
};

/** Checks the user's `models` option against the schema, and returns the key of each field that has one. */
export function keyedFields(
  schema: Map<string, Model>,
  choices: Choices,
  defaultSchema?: string,
): Map<Field, KeyField> {
  const { $allModels: forAll, ...named } = choices;
  const chosen = new Map<Field, { model: Model; choice: Choices[string] }>();
  for (const [path, choice] of Object.entries(named)) {
    const [modelName = '', ...fieldName] = path.split('.');
    const model = lookUp(schema, modelName, 'A model in models');
    const fields =
      fieldName.length > 0
        ? [lookUp(model.fields, fieldName.join('.'), `A field of ${model.name}`)]
        : idsOf(model);
    if (fields.length === 0 && choice)
      throw mismatch(
        `${model.name} has no single @id field. Name a field instead, as "${model.name}.<field>"`,
      );
    for (const field of fields) chosen.set(field, { model, choice });
  }
  for (const model of forAll ? schema.values() : []) {
    for (const field of idsOf(model)) {
      if (!chosen.has(field) && wantsKey(model, field)) chosen.set(field, { model, choice: forAll });
    }
  }

  const keys = new Map<Field, KeyField>();
  for (const [field, { model, choice }] of chosen) {
    if (choice === false) continue;
    const spec = keySpec(choice as KeyChoice, `The key of ${model.name}.${field.name}`);
    checkType(model, field, spec);
    const key = fieldFor(model, field, spec, defaultSchema);
    checkColumn(model, field, key);
    keys.set(field, key);
  }
  return keys;
}

/** Also describes a foreign key, which holds the keys of `spec` in a type of its own. */
export function fieldFor(model: Model, field: Field, spec: KeySpec, defaultSchema?: string): KeyField {
  const form = FORMS[field.type] ?? 'string';
  return new KeyField(spec, {
    entity: model.name,
    property: field.name,
    schema: model.schema ?? defaultSchema,
    table: model.table,
    column: field.column,
    scope: field.references ? [] : scopeFields(model, spec).map(({ column }) => column),
    isId: field.isId,
    as: form === 'string' && spec.as === 'padded' ? 'padded' : form,
    isText: form === 'string',
    max: form === 'number' ? 2n ** (INTEGER_BITS[field.native?.type ?? ''] ?? 31n) - 1n : undefined,
  });
}

export function scopeFields(model: Model, spec: KeySpec): Field[] {
  return spec.scope.map((name) => lookUp(model.fields, name, `A scope in ${model.name}`));
}

/** The id or, of a compound one, the parts that are spelt as keys. */
function idsOf(model: Model): Field[] {
  const ids = [...model.fields.values()].filter((field) => field.isId);
  return ids.length === 1 ? ids : ids.filter((field) => field.default === 'empty' && !field.references);
}

/** Whether `$allModels` covers an id. A foreign key takes its value from the relation, and a natural key from the user. */
function wantsKey(model: Model, field: Field): boolean {
  if (model.isView || field.references) return false;
  if (field.default) return true;
  if (field.name !== 'id') return false;
  warn(
    `${model.name}.id has no default, and $allModels gives it a key when none is given. If it is a natural key, write ${model.name}: false; if not, add @default(dbgenerated()).`,
  );
  return true;
}

function lookUp<T>(items: Map<string, T>, name: string, what: string): T {
  const alike = [...items.keys()].filter((each) => each.toLowerCase() === name.trim().toLowerCase());
  const item = items.get(alike.length === 1 ? (alike[0] as string) : name);
  if (item) return item;
  throw invalidOption(what, name, `one of ${[...items.keys()].join(', ')}`);
}

const orSkip = (model: Model) => `or leave the model out with ${model.name}: false`;

function checkType(model: Model, field: Field, { type, kind, as }: KeySpec): void {
  const integerTypes = { ticket: ['BigInt', 'Int'], custom: ['BigInt', 'Int', 'String', 'Bytes'] }[
    kind as string
  ];
  const possible =
    type === 'integer'
      ? (integerTypes ?? ['BigInt', 'String', 'Bytes'])
      : type === 'text'
        ? ['String']
        : ['String', 'Bytes'];
  const types = possible.filter((each) => !as || FORMS[each] === (as === 'padded' ? 'string' : as));
  if (types.includes(field.type) && !field.isList) return;
  throw mismatch(
    `${model.name}.${field.name} is of type ${field.type}${field.isList ? '[]' : ''}, which cannot hold a ${kind} key${as ? ` as ${as}` : ''}. Make it ${(types.length > 0 ? types : possible).join(' or ')}, ${orSkip(model)}`,
  );
}

function checkColumn(model: Model, field: Field, { label, spec, width: widths }: KeyField): void {
  const width = widths[field.type === 'Bytes' ? 'bytes' : 'text'];
  const { type: native, length = width } = field.native ?? {};
  if (
    length < width ||
    (native === 'Binary' && length !== width) ||
    (native === 'Uuid' && spec.type !== 'uuid')
  ) {
    throw mismatch(
      `${label} is a ${native} column, which does not fit a ${spec.kind} key of length ${width}. Change its native type, ${orSkip(model)}`,
    );
  }
  if (field.default === 'autoincrement') {
    throw mismatch(
      `${label} has @default(autoincrement()), so the database would make keys too. Write @default(dbgenerated()), ${orSkip(model)}`,
    );
  }
  if (field.references)
    throw mismatch(`${label} is a foreign key. Give the key to the model that it points to`);
}

function mismatch(message: string): KeyflakeError {
  return new KeyflakeError('KEY_TYPE_MISMATCH', `${message}.`);
}
