// Reads the `models` option, and checks that each field can hold its key.
import {
  type FieldFacts,
  invalidOption,
  type KeyChoice,
  KeyCodec,
  KeyflakeError,
  type KeySpec,
  keySpec,
} from '../../kit/index.js';
import type { Field, Model } from './schema.js';

type Choices = Record<string, KeyChoice | false | undefined>;

export const FORMS: Record<string, FieldFacts['as']> = {
  BigInt: 'bigint',
  Int: 'number',
  Bytes: 'bytes',
  String: 'string',
};

/** Checks the user's `models` option against the schema, and returns the key of each field that has one. */
export function chosenKeys(schema: Map<string, Model>, choices: Choices): Map<Field, KeySpec> {
  const { $allModels: forAll, ...named } = choices;
  const chosen = namedFields(schema, named);
  for (const model of forAll ? schema.values() : []) {
    for (const field of idsOf(model)) {
      if (!chosen.has(field) && wantsKey(model, field, forAll)) chosen.set(field, { model, choice: forAll });
    }
  }

  const keys = new Map<Field, KeySpec>();
  for (const [field, { model, choice }] of chosen) {
    if (choice === false) continue;
    const spec = keySpec(choice as KeyChoice, `The key of ${model.name}.${field.name}`);
    checkType(model, field, spec);
    checkColumn(model, field, spec);
    keys.set(field, {
      ...spec,
      scope: spec.scope.map((name) => lookUp(model.fields, name, `A scope in ${model.name}`).name),
    });
  }
  return keys;
}

function namedFields(schema: Map<string, Model>, named: Choices) {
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
  return chosen;
}

/** The id or, of a compound one, the parts that have `@default(dbgenerated())`. */
function idsOf(model: Model): Field[] {
  const ids = [...model.fields.values()].filter((field) => field.isId);
  return ids.length === 1 ? ids : ids.filter((field) => field.default === 'empty' && !field.references);
}

/** Whether `$allModels` covers an id. Any other default may be there so that the id cannot be guessed. */
function wantsKey(model: Model, field: Field, choice: Choices[string]): boolean {
  const isIncrement = keySpec(choice as KeyChoice, '$allModels').isExisting;
  return field.default === (isIncrement ? 'autoincrement' : 'empty') && !model.isView && !field.references;
}

export function lookUp<T>(items: Map<string, T>, name: string, what: string): T {
  const alike = [...items.keys()].filter((each) => each.toLowerCase() === name.trim().toLowerCase());
  const item = items.get(alike.length === 1 ? (alike[0] as string) : name);
  if (item) return item;
  throw invalidOption(what, name, `one of ${[...items.keys()].join(', ')}`);
}

const orSkip = (model: Model) => `or leave the model out with ${model.name}: false`;

/** The Prisma types that can hold a kind of key. */
function possibleTypes({ type, kind }: KeySpec): string[] {
  if (kind === 'ticket' || kind === 'increment') return ['BigInt', 'Int'];
  if (kind === 'custom') return ['BigInt', 'Int', 'String', 'Bytes'];
  if (type === 'integer') return ['BigInt', 'String', 'Bytes'];
  return type === 'text' ? ['String'] : ['String', 'Bytes'];
}

function checkType(model: Model, field: Field, spec: KeySpec): void {
  const { kind, as } = spec;
  const possible = possibleTypes(spec);
  const types = possible.filter((each) => !as || FORMS[each] === (as === 'padded' ? 'string' : as));
  if (types.includes(field.type) && !field.isList) return;
  throw mismatch(
    `${model.name}.${field.name} is of type ${field.type}${field.isList ? '[]' : ''}, which cannot hold a ${kind} key${as ? ` as ${as}` : ''}. Make it ${(types.length > 0 ? types : possible).join(' or ')}, ${orSkip(model)}`,
  );
}

function checkColumn(model: Model, field: Field, spec: KeySpec): void {
  const label = `${model.name}.${field.name}`;
  const width = new KeyCodec(spec, { as: 'string' }, label).width[field.type === 'Bytes' ? 'bytes' : 'text'];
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
  if (field.default === 'autoincrement' && !spec.isExisting) {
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
