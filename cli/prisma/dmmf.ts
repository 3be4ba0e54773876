// The parts of what Prisma tells a generator that are used.

export interface ModelField {
  name: string;
  kind: string;
  type: string;
  isList: boolean;
  documentation?: string;
  default?: { name?: string };
  nativeType?: [name: string, args: string[]] | null;
  relationFromFields?: string[];
  relationToFields?: string[];
}

export interface Model {
  name: string;
  fields: ModelField[];
}

export interface Argument {
  name: string;
  inputTypes: { type: string; location: string }[];
}

export interface InputType {
  name: string;
  /** The model whose fields it has. */
  meta?: { grouping?: string };
  fields: Argument[];
}

export interface OutputField {
  name: string;
  args: Argument[];
  outputType: { type: string };
}

export interface OutputType {
  name: string;
  fields: OutputField[];
}

export interface Dmmf {
  datamodel: { models: Model[] };
  schema: {
    inputObjectTypes: { prisma: InputType[] };
    outputObjectTypes: { prisma: OutputType[]; model: OutputType[] };
  };
  /** For each model, the name of each operation's field in `Query` or `Mutation`. */
  mappings: { modelOperations: ({ model: string } & Record<string, string | null>)[] };
}

export interface GeneratorConfig {
  name: string;
  provider: { value: string | null };
  output?: { value: string | null } | null;
}

export interface GeneratorOptions {
  generator: GeneratorConfig;
  otherGenerators: GeneratorConfig[];
  dmmf: Dmmf;
  /** The text of the schema. */
  datamodel: string;
}
