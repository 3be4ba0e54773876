// Loads Prisma 8's published entry points when they are first needed, so that a project on Prisma 7 is told the right import.
import { createRequire } from 'node:module';
import { KeyflakeError } from '../../kit/index.js';

export interface DataType {
  id: string;
}

interface Codec {
  dataTypeValueOf(value: unknown): unknown;
}

interface Packages {
  CastExpr: { as(expression: unknown, type: string): unknown };
  CodecImpl: new (descriptor: object, dataType: DataType) => Codec;
  PostgresCodecDescriptor: new () => object;
  pgInt4: DataType;
  pgInt8: DataType;
  pgUuid: DataType;
}

const ENTRY_POINTS = [
  '@prisma/orm-postgres/relational-core/ast',
  '@prisma/orm-framework/components/codec',
  '@prisma/orm-target-postgres/target/codec-descriptor',
  '@prisma/orm-target-postgres/target/data-types',
];

let loaded: { prisma: Packages; pg: typeof import('pg') } | undefined;

/** Resolved from Prisma's own package, whose dependencies the others are. */
export function packages() {
  if (loaded) return loaded;
  const require = createRequire(facadePath());
  loaded = { prisma: Object.assign({}, ...ENTRY_POINTS.map((name) => require(name))), pg: require('pg') };
  return loaded;
}

function facadePath(): string {
  try {
    return createRequire(import.meta.url).resolve('@prisma/orm-postgres/package.json');
  } catch (cause) {
    throw new KeyflakeError(
      'DRIVER_MISSING',
      '"keyflake/prisma8" needs Prisma 8: npm install @prisma/orm-postgres@8. On Prisma 6 or 7, import from "keyflake/prisma".',
      { cause },
    );
  }
}
