import { KeyflakeError } from '../../src/errors.js';
import { invalidOption } from '../../src/input/options.js';
import { type KeyChoice, type KeySpec, keySpec } from '../kit/key-spec.js';
import { KEY_WIDTH, type Key, keyToBytes } from '../kit/key-value.js';
import type { KeyTarget } from '../kit/keyring.js';
import type { Field, Model } from './schema.js';

export interface KeyedField extends KeyTarget {
  model: Model;
  field: Field;
}

const ALL_MODELS = '$allModels';
const MAX_INT32 = 2n ** 31n - 1n;

/** Checks the user's `models` option against the schema, and returns the keyed fields of each model. */
export function keyedFields(
  schema: Map<string, Model>,
  choices: Record<string, KeyChoice | false | undefined>,
) {
  const chosen = new Map<Field, { model: Model; choice: KeyChoice | false | undefined }>();
  const { [ALL_MODELS]: forAll, ...named } = choices;
  for (const model of schema.values()) {
    const id = idOf(model);
    // An id that is also a foreign key takes its value from the relation.
    if (forAll && id && !id.isForeignKey && !model.isView) chosen.set(id, { model, choice: forAll });
  }
  for (const [path, choice] of Object.entries(named)) {
    const [modelName = '', ...fieldName] = path.split('.');
    const model = lookUp(schema, modelName, 'A model in models');
    const field =
      fieldName.length > 0
        ? lookUp(model.fields, fieldName.join('.'), `A field of ${model.name}`)
        : idOf(model);
    if (field) chosen.set(field, { model, choice });
    else if (choice)
      throw mismatch(
        `${model.name} has no single @id field. Name a field instead, as "${model.name}.<field>"`,
      );
  }

  const byModel = new Map<string, KeyedField[]>();
  for (const [field, { model, choice }] of chosen) {
    if (choice === false) continue;
    const spec = keySpec(choice as KeyChoice, `The key of ${model.name}.${field.name}`);
    checkFits(model, field, spec);
    const max = field.type === 'Int' ? MAX_INT32 : undefined;
    const keyed = { model, field, spec, max, schema: model.schema, name: `${model.table}.${field.column}` };
    byModel.set(model.name, [...(byModel.get(model.name) ?? []), keyed]);
  }
  return byModel;
}

export function fieldValue({ field, spec }: KeyedField, key: Key): unknown {
  if (field.type === 'BigInt') return key;
  // An Int holds only tickets, and their counter stops at 2^31 - 1.
  if (field.type === 'Int') return Number(key);
  return field.type === 'Bytes' ? keyToBytes(spec.type, key) : `${key}`;
}

function idOf(model: Model): Field | undefined {
  return [...model.fields.values()].find((field) => field.isId);
}

function lookUp<T>(items: Map<string, T>, name: string, what: string): T {
  const alike = [...items.keys()].filter((each) => each.toLowerCase() === name.trim().toLowerCase());
  const item = items.get(alike.length === 1 ? (alike[0] as string) : name);
  if (item) return item;
  throw invalidOption(what, name, `one of ${[...items.keys()].join(', ')}`);
}

function checkFits(model: Model, field: Field, spec: KeySpec): void {
  const where = `${model.name}.${field.name}`;
  const orSkip = `or leave the model out with ${model.name}: false`;
  const integerTypes = spec.kind === 'ticket' ? ['BigInt', 'Int'] : ['BigInt', 'String', 'Bytes'];
  const types = spec.type === 'integer' ? integerTypes : ['String', 'Bytes'];
  const width = KEY_WIDTH[spec.type][field.type === 'Bytes' ? 'bytes' : 'text'];
  const { type: native, length = width } = field.native ?? {};
  if (!types.includes(field.type) || field.isList) {
    throw mismatch(
      `${where} is of type ${field.type}${field.isList ? '[]' : ''}, which cannot hold a ${spec.kind} key. Make it ${types.join(' or ')}, ${orSkip}`,
    );
  }
  if (
    length < width ||
    (native === 'Binary' && length !== width) ||
    (native === 'Uuid' && spec.type !== 'uuid')
  ) {
    throw mismatch(
      `${where} is a ${native} column, which does not fit a ${spec.kind} key of length ${width}. Change its native type, ${orSkip}`,
    );
  }
  if (field.isAutoIncrement) {
    throw mismatch(
      `${where} has @default(autoincrement()), so the database would make keys too. Write @default(dbgenerated()), ${orSkip}`,
    );
  }
  if (field.isForeignKey)
    throw mismatch(`${where} is a foreign key. Give the key to the model that it points to`);
}

function mismatch(message: string): KeyflakeError {
  return new KeyflakeError('KEY_TYPE_MISMATCH', `${message}.`);
}
