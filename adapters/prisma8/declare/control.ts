// The part of the extension that Prisma's commands use: the types and the generators that a contract may name.
import { checkOptions, invalidOption, KeyflakeError } from '../../kit/index.js';
import {
  AGGREGATES,
  CODEC_IDS,
  COLUMN_TYPE_NAMES,
  type CodecId,
  type ColumnType,
  codecDescriptors,
  codecIdOf,
  createInstance,
  IDENTITY,
} from '../read/codecs.js';
import { GENERATORS } from './contract.js';

/** The emitted contract refers to this. */
export type CodecTypes = {
  readonly [Id in CodecId]: {
    readonly input: string;
    readonly output: string;
    readonly traits: 'equality' | 'order';
  };
};

const PLAIN_CODECS = [
  'pg/int4@1',
  'pg/int8@1',
  'pg/uuid@1',
  'pg/text@1',
  'sql/char@1',
  'sql/varchar@1',
  'pg/char@1',
  'pg/varchar@1',
  'pg/bytea@1',
];

/**
 * For `extensions` in prisma.config.ts. It needs no secret.
 *
 * @example
 * keyflakeContract({ publicTypes: { User: 'Int' } }) // gives the contract the type keyflake.User()
 */
export function keyflakeContract(options?: {
  /** By public name: the type of the key's column. */
  publicTypes?: Record<string, ColumnType>;
}) {
  const { publicTypes = {} } = checkOptions(options, 'keyflakeContract()', ['publicTypes']);
  const constructors = Object.entries(publicTypes).map(([publicName, given]) => {
    const type = COLUMN_TYPE_NAMES.find((name) => name.toLowerCase() === `${given}`.trim().toLowerCase());
    if (!type)
      throw invalidOption(`publicTypes.${publicName}`, given, `one of ${COLUMN_TYPE_NAMES.join(', ')}`);
    return [
      publicName,
      { kind: 'typeConstructor', output: { codecId: codecIdOf(type), typeParams: { publicName } } },
    ];
  });
  const fromHere = (named: string, alias = named) => ({ package: 'keyflake/prisma8', named, alias });

  const extension = {
    ...IDENTITY,
    create: createInstance,
    authoring: { type: { keyflake: Object.fromEntries(constructors) } },
    types: {
      aggregateDescriptors: AGGREGATES,
      codecTypes: {
        codecDescriptors: codecDescriptors(needsNoSecret),
        import: fromHere('CodecTypes', 'KeyflakeTypes'),
        typeImports: [fromHere('PublicId')],
      },
    },
    generatorFunctions: Object.entries(GENERATORS).map(([id, name]) => generatorFunction(id, name)),
    controlMutationDefaults: {
      defaultFunctionRegistry: new Map(),
      generatorDescriptors: Object.keys(GENERATORS).map((id) => ({ id })),
    },
  };
  return extension as typeof IDENTITY & { create: typeof createInstance };
}

function generatorFunction(id: string, name: string) {
  return {
    name,
    signature: { documentation: 'A key from keyflake.' },
    bindings: [
      {
        codecIds: [...PLAIN_CODECS, ...CODEC_IDS],
        generatorIds: [id],
        printArguments: () => ({ args: {}, text: '' }),
        resolve: () => ({ ok: true, generator: { kind: 'generator', id } }),
      },
    ],
  };
}

function needsNoSecret(publicName: string): never {
  throw new KeyflakeError(
    'UNSUPPORTED',
    `A public column of ${publicName} cannot have a value in the contract, such as a default. Remove it.`,
  );
}
