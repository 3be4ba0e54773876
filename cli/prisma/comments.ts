// Reads the `/// @keyflake` comments of a schema, and follows foreign keys to the keys that they hold.
import type { HiddenField, PublicColumns } from '../../adapters/prisma/public-columns.js';
import { KeyflakeError } from '../../src/errors.js';
import { nearestName } from '../../src/input/known-options.js';
import type { Model, ModelField } from './dmmf.js';

interface Place {
  model: Model;
  field: ModelField;
}

const USAGE =
  'Write "/// @keyflake public <Name>" above a key, or "/// @keyflake ref <Name>" above a field that holds such keys with no relation';

const labelOf = ({ model, field }: Place) => `${model.name}.${field.name}`;
const mistake = (problem: string) => new KeyflakeError('INVALID_OPTION', `${problem}.`);

export function hiddenFields(models: Model[], schemaText: string): PublicColumns['fields'] {
  const places = models.flatMap((model) => model.fields.map((field) => ({ model, field })));
  const comments = new Map(
    places.flatMap((place) => (commentOf(place) ? [[place.field, commentOf(place)]] : [])),
  );
  if (comments.size !== (schemaText.match(/\/\/.*@keyflake\b/gi)?.length ?? 0))
    throw mistake(`A @keyflake comment is on no field, or has only two slashes. ${USAGE}`);

  const keys = new Map<string, Place>();
  for (const place of places.filter(({ field }) => comments.get(field)?.word === 'public')) {
    const name = comments.get(place.field)?.name as string;
    checkKey(place, name, keys.get(name));
    keys.set(name, place);
  }

  function publicNameOf(place: Place, hopsLeft: number): string | undefined {
    const target = targetOf(place, models);
    const comment = comments.get(place.field);
    const followed = target && hopsLeft > 0 ? publicNameOf(target, hopsLeft - 1) : undefined;
    if (comment?.word === 'public' && target)
      throw mistake(
        `${labelOf(place)} is a foreign key, which follows its relation. Put the comment on the key that it refers to`,
      );
    if (comment && followed && comment.name !== followed)
      throw mistake(
        `${labelOf(place)} is a foreign key to ${followed}, and its comment says ${comment.name}. Remove the comment`,
      );
    return comment?.name ?? followed;
  }

  const fields: PublicColumns['fields'] = {};
  for (const place of places) {
    const publicName = publicNameOf(place, places.length);
    if (publicName === undefined) continue;
    const hidden = describe(place, publicName, keys);
    fields[place.model.name] = { ...fields[place.model.name], [place.field.name]: hidden };
  }
  return fields;
}

function commentOf(place: Place): { word: string; name: string } | undefined {
  const [, text] = /@keyflake\b:?(.*)/i.exec(place.field.documentation ?? '') ?? [];
  if (text === undefined) return undefined;
  const [, word, name] = /^\s*(public|ref)\s+["']?([\p{L}\p{N}_.-]+)["']?\s*$/iu.exec(text) ?? [];
  if (!word || !name)
    throw mistake(`The comment on ${labelOf(place)} reads "@keyflake${text.trimEnd()}". ${USAGE}`);
  return { word: word.toLowerCase(), name };
}

function checkKey(place: Place, name: string, namesake: Place | undefined): void {
  const { type, isList, nativeType, default: given } = place.field;
  if (namesake)
    throw mistake(
      `${labelOf(namesake)} and ${labelOf(place)} both have the public name ${name}, so an id of one would open the other. Give each its own`,
    );
  const isUuid =
    type === 'String' &&
    (nativeType?.[0] === 'Uuid' || given?.name === 'uuid' || given?.name === 'dbgenerated');
  if (isList || !(type === 'Int' || type === 'BigInt' || isUuid))
    throw mistake(
      `${labelOf(place)} cannot be public: only an Int, a BigInt or a UUID can. Remove its comment`,
    );
}

function targetOf({ model, field }: Place, models: Model[]): Place | undefined {
  const relation = model.fields.find(({ relationFromFields }) => relationFromFields?.includes(field.name));
  const related = relation && models.find(({ name }) => name === relation.type);
  const name = relation?.relationToFields?.[relation.relationFromFields?.indexOf(field.name) ?? 0];
  const target = related?.fields.find((each) => each.name === name);
  return related && target && { model: related, field: target };
}

function describe(place: Place, publicName: string, keys: Map<string, Place>): HiddenField {
  const key = keys.get(publicName);
  if (!key)
    throw mistake(
      `${labelOf(place)} refers to ${publicName}, which is no key's public name. The nearest is ${nearestName(publicName, [...keys.keys()]) ?? 'none'}`,
    );
  const { type } = place.field;
  if (type !== 'Int' && type !== 'BigInt' && type !== 'String')
    throw mistake(`${labelOf(place)} is of type ${type}, which cannot hold a public key. Remove its comment`);
  if (key.field.type === 'String' && type !== 'String')
    throw mistake(
      `${labelOf(place)} is of type ${type}, and the keys of ${publicName} are text. Make it a String`,
    );
  return { publicName, type, key: [key.model.name, key.field.name] };
}
