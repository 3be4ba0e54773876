// Reads the `/// @keyflake` comments of a schema, and follows foreign keys to the keys that they hold.
import type { HiddenField, PublicColumns } from '../../adapters/prisma/declare/public-columns.js';
import { KeyflakeError } from '../../src/errors.js';
import { nearestName } from '../../src/input/known-options.js';
import type { Model, ModelField } from './dmmf.js';

interface FieldOfModel {
  model: Model;
  field: ModelField;
}

const USAGE =
  'Write "/// @keyflake public <Name>" above a key, or "/// @keyflake ref <Name>" above a field that holds such keys with no relation';

const labelOf = ({ model, field }: FieldOfModel) => `${model.name}.${field.name}`;
const mistake = (problem: string) => new KeyflakeError('INVALID_OPTION', `${problem}.`);

export function hiddenFields(models: Model[], schemaText: string): PublicColumns['fields'] {
  const all = models.flatMap((model) => model.fields.map((field) => ({ model, field })));
  const comments = new Map(
    all.flatMap((subject) => (commentOf(subject) ? [[subject.field, commentOf(subject)]] : [])),
  );
  if (comments.size !== (schemaText.match(/\/\/.*@keyflake\b/gi)?.length ?? 0))
    throw mistake(`A @keyflake comment is on no field, or has only two slashes. ${USAGE}`);

  const keys = new Map<string, FieldOfModel>();
  for (const subject of all.filter(({ field }) => comments.get(field)?.word === 'public')) {
    const name = comments.get(subject.field)?.name as string;
    checkKey(subject, name, keys.get(name));
    keys.set(name, subject);
  }

  function publicNameOf(subject: FieldOfModel, hopsLeft: number): string | undefined {
    const target = targetOf(subject, models);
    const comment = comments.get(subject.field);
    const followed = target && hopsLeft > 0 ? publicNameOf(target, hopsLeft - 1) : undefined;
    if (comment?.word === 'public' && target)
      throw mistake(
        `${labelOf(subject)} is a foreign key, which follows its relation. Put the comment on the key that it refers to`,
      );
    if (comment && followed && comment.name !== followed)
      throw mistake(
        `${labelOf(subject)} is a foreign key to ${followed}, and its comment says ${comment.name}. Remove the comment`,
      );
    return comment?.name ?? followed;
  }

  const fields: PublicColumns['fields'] = {};
  for (const subject of all) {
    const publicName = publicNameOf(subject, all.length);
    if (publicName === undefined) continue;
    const hidden = describe(subject, publicName, keys);
    fields[subject.model.name] = { ...fields[subject.model.name], [subject.field.name]: hidden };
  }
  return fields;
}

function commentOf(subject: FieldOfModel): { word: string; name: string } | undefined {
  const [, text] = /@keyflake\b:?(.*)/i.exec(subject.field.documentation ?? '') ?? [];
  if (text === undefined) return undefined;
  const [, word, name] = /^\s*(public|ref)\s+["']?([\p{L}\p{N}_.-]+)["']?\s*$/iu.exec(text) ?? [];
  if (!word || !name)
    throw mistake(`The comment on ${labelOf(subject)} reads "@keyflake${text.trimEnd()}". ${USAGE}`);
  return { word: word.toLowerCase(), name };
}

function checkKey(subject: FieldOfModel, name: string, namesake: FieldOfModel | undefined): void {
  const { type, isList, nativeType, default: given } = subject.field;
  if (namesake)
    throw mistake(
      `${labelOf(namesake)} and ${labelOf(subject)} both have the public name ${name}, so an id of one would open the other. Give each its own`,
    );
  const isUuid =
    type === 'String' &&
    (nativeType?.[0] === 'Uuid' || given?.name === 'uuid' || given?.name === 'dbgenerated');
  if (isList || !(type === 'Int' || type === 'BigInt' || isUuid))
    throw mistake(
      `${labelOf(subject)} cannot be public: only an Int, a BigInt or a UUID can. Remove its comment`,
    );
}

function targetOf({ model, field }: FieldOfModel, models: Model[]): FieldOfModel | undefined {
  const relation = model.fields.find(({ relationFromFields }) => relationFromFields?.includes(field.name));
  const related = relation && models.find(({ name }) => name === relation.type);
  const name = relation?.relationToFields?.[relation.relationFromFields?.indexOf(field.name) ?? 0];
  const target = related?.fields.find((each) => each.name === name);
  return related && target && { model: related, field: target };
}

function describe(subject: FieldOfModel, publicName: string, keys: Map<string, FieldOfModel>): HiddenField {
  const key = keys.get(publicName);
  if (!key)
    throw mistake(
      `${labelOf(subject)} refers to ${publicName}, which is no key's public name. The nearest is ${nearestName(publicName, [...keys.keys()]) ?? 'none'}`,
    );
  const { type } = subject.field;
  if (type !== 'Int' && type !== 'BigInt' && type !== 'String')
    throw mistake(
      `${labelOf(subject)} is of type ${type}, which cannot hold a public key. Remove its comment`,
    );
  if (key.field.type === 'String' && type !== 'String')
    throw mistake(
      `${labelOf(subject)} is of type ${type}, and the keys of ${publicName} are text. Make it a String`,
    );
  return { publicName, type, key: [key.model.name, key.field.name] };
}
