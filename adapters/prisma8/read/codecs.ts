// The codecs of public columns. Each is one of PostgreSQL's own types, whose parameter is the public name.
import type { PublicConverter } from '../../kit/index.js';
import { packages } from '../patches/packages.js';

const COLUMN_TYPES = {
  Int: { codecId: 'keyflake/public-int4@1', dataType: 'pgInt4', jsonType: 'number' },
  BigInt: { codecId: 'keyflake/public-int8@1', dataType: 'pgInt8', jsonType: 'number' },
  Uuid: { codecId: 'keyflake/public-uuid@1', dataType: 'pgUuid', jsonType: 'string' },
} as const;

export type ColumnType = keyof typeof COLUMN_TYPES;
export type CodecId = (typeof COLUMN_TYPES)[ColumnType]['codecId'];

export const COLUMN_TYPE_NAMES = Object.keys(COLUMN_TYPES) as ColumnType[];
export const CODEC_IDS: string[] = Object.values(COLUMN_TYPES).map(({ codecId }) => codecId);
export const codecIdOf = (type: ColumnType) => COLUMN_TYPES[type].codecId;

export interface CodecParams {
  publicName: string;
}

/** What the control plane and the runtime both say of the extension. */
export const IDENTITY = {
  kind: 'extension',
  id: 'keyflake',
  familyId: 'sql',
  targetId: 'postgres',
  version: '1.0.0',
} as const;
export const createInstance = () => ({ familyId: 'sql', targetId: 'postgres' }) as const;

/** The least and the greatest key are keys. A sum has no meaning, and so has no entry. */
export const AGGREGATES = CODEC_IDS.flatMap((codecId) =>
  ['min', 'max'].map((operation) => ({
    operation,
    input: { kind: 'codec', codecId },
    output: { kind: 'self' },
    nullable: true,
  })),
);

const PARAMS_SCHEMA = {
  '~standard': {
    version: 1,
    vendor: 'keyflake',
    validate: (value: Partial<CodecParams> | undefined) =>
      typeof value?.publicName === 'string' ? { value } : { issues: [{ message: 'needs a publicName' }] },
  },
};

/** `converterOf` is not called until a key is converted, so the contract is emitted with no secret. */
export function codecDescriptors(converterOf: (publicName: string) => PublicConverter): object[] {
  const { prisma } = packages();
  return Object.values(COLUMN_TYPES).map(({ codecId, dataType, jsonType }) => {
    class PublicCodec extends prisma.CodecImpl {
      constructor(
        descriptor: object,
        private readonly publicName: string,
      ) {
        super(descriptor, prisma[dataType]);
      }

      async toWire(id: unknown) {
        return `${converterOf(this.publicName).unwrap(id)}`;
      }

      async fromWire(stored: unknown) {
        return converterOf(this.publicName).wrap(stored);
      }

      toDataTypeValue(id: unknown) {
        const key = converterOf(this.publicName).unwrap(id);
        return this.dataTypeValueOf(dataType === 'pgInt4' ? Number(key) : `${key}`);
      }

      fromDataTypeValue({ value }: { value: unknown }) {
        return converterOf(this.publicName).wrap(value);
      }
    }

    const renderType = ({ publicName }: CodecParams) => `PublicId<${JSON.stringify(publicName)}>`;
    const descriptor: object = Object.assign(new prisma.PostgresCodecDescriptor(), {
      codecId,
      dataType: prisma[dataType].id,
      jsonType,
      traits: ['equality', 'order'],
      paramsSchema: PARAMS_SCHEMA,
      // JSON would round a 64-bit key.
      jsonProjection: (expression: unknown) =>
        dataType === 'pgInt8' ? prisma.CastExpr.as(expression, 'text') : expression,
      renderInputType: renderType,
      renderOutputType: renderType,
      factory: (params?: CodecParams) => () => new PublicCodec(descriptor, params?.publicName ?? ''),
    });
    return descriptor;
  });
}
