// Reads a client's schema into a plain list of models and fields.
import type { DataModel } from '../patches/internals.js';

export interface Field {
  name: string;
  column: string;
  /** A scalar type or, for a relation, the related model. */
  type: string;
  isList: boolean;
  isOptional: boolean;
  /** Whether it is the id, or a part of a compound one. */
  isId: boolean;
  /** For a foreign key, what it refers to. */
  references?: { model: string; field: string; relation: string };
  /** For a relation: the related model's field that leads back. */
  opposite?: string;
  /** `empty` is `dbgenerated()`, which marks a keyflake key. */
  default?: 'empty' | 'autoincrement' | 'other';
  native?: { type: string; length?: number };
}

export interface Model {
  name: string;
  table: string;
  schema?: string;
  isView: boolean;
  fields: Map<string, Field>;
  /** The fields that lead to other models. */
  relations: Field[];
  /** The names by which `where` takes the values of a compound id or unique index together. */
  compoundKeys: string[];
}

const NAME = '[\\p{L}\\p{N}_]+';

/** Names and relations come from the client's data model; ids and attributes only from the schema's text. */
export function readSchema(dataModels: Record<string, DataModel>, text: string): Map<string, Model> {
  const blocks = blocksOf(text);
  const models = Object.entries(dataModels).map(([name, { dbName, fields }]): Model => {
    const { keyword, body = '', schema } = blocks.get(name) ?? {};
    const lines = new Map(body.split('\n').map((line) => [line.trim().split(/\s/, 1)[0], line]));
    const compoundId = namesIn(/@@id\((.*)/.exec(body)?.[1] ?? '', '(?:^|fields\\s*:)');
    const described = new Map(
      fields.map((field) => [field.name, describe(field, lines.get(field.name) ?? '', compoundId)]),
    );
    const relations = fields
      .filter(({ kind }) => kind === 'object')
      .map((field) => described.get(field.name) as Field);
    for (const relation of relations) relation.opposite = oppositeOf(dataModels, name, relation);
    for (const relation of relations) markForeignKeys(described, relation, lines.get(relation.name) ?? '');
    const compoundKeys = [...body.matchAll(/@@(?:id|unique)\((.*)/g)].map(
      ([, args = '']) =>
        /\bname\s*:\s*"(\w+)"/.exec(args)?.[1] ?? namesIn(args, '(?:^|fields\\s*:)').join('_'),
    );
    const isView = keyword === 'view';
    return { name, table: dbName ?? name, schema, isView, fields: described, relations, compoundKeys };
  });
  return new Map(models.map((model) => [model.name, model]));
}

function describe(
  { name, dbName, type }: DataModel['fields'][number],
  line: string,
  compoundId: string[],
): Field {
  const [, nativeType, length] = /@\w+\.(\w+)(?:\(\s*(\d+))?/.exec(line) ?? [];
  return {
    name,
    column: dbName ?? name,
    type,
    isList: /^\s*\S+\s+[^\s[]+\[\]/.test(line),
    isOptional: /^\s*\S+\s+\w+\?/.test(line),
    isId: /@id\b/.test(line) || compoundId.includes(name),
    default: defaultOf(line),
    native: nativeType ? { type: nativeType, length: length ? Number(length) : undefined } : undefined,
  };
}

function oppositeOf(
  dataModels: Record<string, DataModel>,
  model: string,
  { name, type }: Field,
): string | undefined {
  const { relationName } = dataModels[model]?.fields.find((field) => field.name === name) ?? {};
  const isItself = (field: { name: string }) => type === model && field.name === name;
  return dataModels[type]?.fields.find((field) => field.relationName === relationName && !isItself(field))
    ?.name;
}

function defaultOf(line: string): Field['default'] {
  if (/\bautoincrement\(\s*\)/.test(line)) return 'autoincrement';
  if (/\bdbgenerated\(\s*\)/.test(line)) return 'empty';
  return /@default\(/.test(line) ? 'other' : undefined;
}

function markForeignKeys(fields: Map<string, Field>, relation: Field, line: string): void {
  const referenced = namesIn(line, '\\breferences\\s*:');
  namesIn(line, '\\bfields\\s*:').forEach((name, index) => {
    const field = fields.get(name);
    if (field)
      field.references = { model: relation.type, field: referenced[index] ?? '', relation: relation.name };
  });
}

/** The names in the list after `label`. A list of one needs no brackets, and a name may have arguments. */
function namesIn(text: string, label: string): string[] {
  const [, list, single] =
    new RegExp(`${label}\\s*(?:\\[([^\\]]*)\\]|(${NAME})(?![\\p{L}\\p{N}_]|\\s*:))`, 'u').exec(text) ?? [];
  return (list ?? single ?? '').replace(/\([^)]*\)/g, '').match(new RegExp(NAME, 'gu')) ?? [];
}

function blocksOf(text: string) {
  // Strings and comments could hold braces or attributes. Only a schema's name, and single words, are needed from them.
  // A default that calls one of keyflake's functions counts as an empty one.
  const schemas: string[] = [];
  const bare = text.replace(
    /(?<=\bdbgenerated\(\s*)"[^"]*keyflake_\w+\(\)"|@@schema\(\s*("(?:[^"\\]|\\.)*")|("(?:[^"\\\n]|\\.)*")|\/\/.*|\/\*[\s\S]*?\*\//g,
    (_, schema?: string, string?: string) =>
      schema
        ? `@@schema(${schemas.push(JSON.parse(schema)) - 1}`
        : (string?.replace(/^"\w*[^\w"].*/s, '""') ?? ''),
  );
  return new Map(
    [...bare.matchAll(new RegExp(`\\b(model|view)\\s+(${NAME})\\s*\\{([^}]*)\\}`, 'gu'))].map(
      ([, keyword, name, body = '']) => {
        const schema = schemas[Number(/@@schema\((\d+)/.exec(body)?.[1])];
        return [name, { keyword, body, schema }];
      },
    ),
  );
}
