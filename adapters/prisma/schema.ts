import { KeyflakeError } from '../../src/errors.js';

export interface Field {
  name: string;
  column: string;
  /** A scalar type or, for a relation, the related model. */
  type: string;
  isList: boolean;
  isId: boolean;
  isForeignKey: boolean;
  isAutoIncrement: boolean;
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
}

/** The private parts of a client that we read. A test pins them. */
interface ClientInternals {
  _runtimeDataModel?: {
    models?: Record<
      string,
      { dbName?: string; fields: { name: string; kind: string; type: string; dbName?: string }[] }
    >;
  };
  _engineConfig?: { inlineSchema?: string };
}

export function missingInternal(name: string): KeyflakeError {
  return new KeyflakeError(
    'UNSUPPORTED',
    `This Prisma client has no ${name}, which keyflake relies on. Use Prisma 7, or upgrade keyflake.`,
  );
}

/** Names and relations come from the client's data model; ids and attributes only from the schema's text. */
export function readSchema(client: object): Map<string, Model> {
  const { _runtimeDataModel: dataModel, _engineConfig: config } = client as ClientInternals;
  if (!dataModel?.models) throw missingInternal('_runtimeDataModel');
  if (!config?.inlineSchema) throw missingInternal('_engineConfig.inlineSchema');
  const blocks = blocksOf(config.inlineSchema);

  const models = Object.entries(dataModel.models).map(([name, { dbName, fields }]): Model => {
    const { keyword, body = '', schema } = blocks.get(name) ?? {};
    const lines = new Map(body.split('\n').map((line) => [line.trim().split(/\s/, 1)[0], line]));
    const foreignKeys = [...body.matchAll(/@relation\([^)]*?\bfields\s*:\s*\[([^\]]*)\]/g)].flatMap(
      ([, list]) => list?.split(/[\s,]+/),
    );
    const describe = (field: (typeof fields)[number]): Field => {
      const line = lines.get(field.name) ?? '';
      const [, nativeType, length] = /@\w+\.(\w+)(?:\(\s*(\d+))?/.exec(line) ?? [];
      return {
        name: field.name,
        column: field.dbName ?? field.name,
        type: field.type,
        isList: /^\s*\S+\s+\w+\[\]/.test(line),
        isId:
          /@id\b/.test(line) ||
          new RegExp(`@@id\\(\\s*(?:fields\\s*:\\s*)?\\[\\s*${field.name}\\s*\\]`).test(body),
        isForeignKey: foreignKeys.includes(field.name),
        isAutoIncrement: /autoincrement\(\)/.test(line),
        native: nativeType ? { type: nativeType, length: length ? Number(length) : undefined } : undefined,
      };
    };
    const described = new Map(fields.map((field) => [field.name, describe(field)]));
    const relations = fields.filter((field) => field.kind === 'object').map(describe);
    return { name, table: dbName ?? name, schema, isView: keyword === 'view', fields: described, relations };
  });
  return new Map(models.map((model) => [model.name, model]));
}

function blocksOf(text: string) {
  // Strings and comments could hold braces or attributes. Only a schema's name is needed from them.
  const schemas: string[] = [];
  const bare = text.replace(
    /@@schema\(\s*("(?:[^"\\]|\\.)*")|"(?:[^"\\\n]|\\.)*"|\/\/.*|\/\*[\s\S]*?\*\//g,
    (_, schema) => (schema ? `@@schema(${schemas.push(JSON.parse(schema)) - 1}` : ''),
  );
  return new Map(
    [...bare.matchAll(/\b(model|view)\s+(\w+)\s*\{([^}]*)\}/g)].map(([, keyword, name, body = '']) => {
      const schema = schemas[Number(/@@schema\((\d+)/.exec(body)?.[1])];
      return [name, { keyword, body, schema }];
    }),
  );
}
