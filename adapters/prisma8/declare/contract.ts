// Reads an emitted contract into a plain list of models and columns.
import { KeyflakeError } from '../../kit/index.js';
import { CODEC_IDS, type CodecParams } from '../read/codecs.js';

/** By its id in a contract, what `@onCreate(…)` calls each generator. `key` takes its kind from `models`. */
export const GENERATORS = {
  'keyflake-snowflake': 'snowflake',
  'keyflake-ticket': 'ticket',
  'keyflake-key': 'key',
} as const;

interface StoredTable {
  columns: Record<
    string,
    { codecId: string; dataType: string; nullable: boolean; typeParams?: Partial<CodecParams> }
  >;
  primaryKey?: { columns: string[] };
  foreignKeys: {
    source: { columns: string[] };
    target: { namespaceId: string; tableName: string; columns: string[] };
  }[];
}

interface DomainModel {
  relations: Record<
    string,
    {
      to: { model: string; namespace: string };
      cardinality: string;
      on: { localFields: string[]; targetFields: string[] };
    }
  >;
  storage: { namespaceId: string; table: string; fields: Record<string, { column: string }> };
}

export interface Contract {
  target: string;
  domain: { namespaces: Record<string, { models: Record<string, DomainModel> }> };
  storage: { namespaces: Record<string, { entries: { table?: Record<string, StoredTable> } }> };
  execution?: {
    mutations: {
      defaults: { onCreate?: { id: string }; ref: { namespace: string; entry: string; field: string } }[];
    };
  };
}

export interface Column {
  property: string;
  column: string;
  /** Such as `int8`. */
  type: string;
  isId: boolean;
  isNullable: boolean;
  publicName?: string;
  generator?: (typeof GENERATORS)[keyof typeof GENERATORS];
  /** The table, with its schema, and the column that its foreign key leads to. */
  target?: { path: string; column: string };
}

export interface Model {
  name: string;
  schema: string;
  table: string;
  columns: Column[];
  /** The related model of each relation. */
  relations: Record<string, string>;
}

export const pathOf = (schema: string | undefined, table: string) => `${schema ?? 'public'}.${table}`;

export function checkContract(contract: Partial<Contract> | undefined): asserts contract is Contract {
  if (!contract?.storage?.namespaces)
    throw new KeyflakeError(
      'INVALID_OPTION',
      'withKeys() takes postgres from "@prisma/orm-postgres/runtime", and its options with a contract. For a PrismaClient of Prisma 6 or 7, import keyflake from "keyflake/prisma".',
    );
  if (contract.target !== 'postgres')
    throw new KeyflakeError(
      'UNSUPPORTED',
      `On Prisma 8, keyflake supports only PostgreSQL, and this contract is for ${contract.target}. Use Prisma 7.`,
    );
}

export const tableIn = ({ storage }: Contract, schema: string, name: string) =>
  storage.namespaces[schema]?.entries.table?.[name];

/** A model outside `public` is named with its schema where another has its name. */
export function readModels(contract: Contract): Map<string, Model> {
  const all = Object.entries(contract.domain.namespaces).flatMap(([namespace, { models }]) =>
    Object.entries(models).map(([name, model]) => ({ namespace, name, model })),
  );
  const nameOf = (namespace: string, name: string) =>
    namespace !== 'public' && all.filter((each) => each.name === name).length > 1
      ? `${namespace}.${name}`
      : name;

  const models = all.map(
    ({ namespace, name, model: { storage, relations } }): Model => ({
      name: nameOf(namespace, name),
      schema: storage.namespaceId,
      table: storage.table,
      columns: Object.entries(storage.fields).flatMap(
        ([property, { column }]) => readColumn(contract, storage, property, column) ?? [],
      ),
      relations: Object.fromEntries(
        Object.entries(relations).map(([field, { to }]) => [field, nameOf(to.namespace, to.model)]),
      ),
    }),
  );
  return new Map(models.map((model) => [model.name, model]));
}

function readColumn(
  contract: Contract,
  { namespaceId, table }: DomainModel['storage'],
  property: string,
  column: string,
): Column | undefined {
  const stored = tableIn(contract, namespaceId, table);
  const facts = stored?.columns[column];
  if (!stored || !facts) return undefined;
  const { source, target } = stored.foreignKeys.find((key) => key.source.columns.includes(column)) ?? {};
  const { onCreate } =
    contract.execution?.mutations.defaults.find(
      ({ ref }) => ref.namespace === namespaceId && ref.entry === table && ref.field === column,
    ) ?? {};
  return {
    property,
    column,
    type: facts.dataType.replace(/^\w+\//, ''),
    isId: stored.primaryKey?.columns.includes(column) ?? false,
    isNullable: facts.nullable,
    publicName: CODEC_IDS.includes(facts.codecId) ? facts.typeParams?.publicName : undefined,
    generator: GENERATORS[onCreate?.id as keyof typeof GENERATORS],
    target: source &&
      target && {
        path: pathOf(target.namespaceId, target.tableName),
        column: target.columns[source.columns.indexOf(column)] as string,
      },
  };
}
