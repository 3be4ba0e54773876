// The transformer of a key's column: from what the program holds to what the database stores, and back.
import { FindOperator, type ValueTransformer } from 'typeorm';
import { differsInCase } from '../read/letter-case.js';
import { isConverted, markedAsPublic, markedAsSql, unmarked } from '../read/marks.js';
import { keyTransformers } from '../read/operators.js';
import type { ColumnCodec } from './column-codec.js';

export function transformerOf(codec: ColumnCodec): ValueTransformer {
  const transformer: ValueTransformer = {
    to(given: unknown) {
      // Older versions of TypeORM hand a find operator over whole, and would leave its values as they are.
      if (given instanceof FindOperator) {
        given.transformValue(transformer);
        return given;
      }
      // A key may come through twice.
      if (isConverted(given)) return given;
      return Array.isArray(given) && codec.publicIds ? given.map(transformer.to) : toStored(codec, given);
    },
    from(value: unknown) {
      if (codec.publicIds?.isWrapped(value) && !isConverted(value)) return value;
      return Array.isArray(value) && codec.publicIds ? value.map(transformer.from) : fromStored(codec, value);
    },
  };
  keyTransformers.add(transformer);
  return transformer;
}

function toStored(codec: ColumnCodec, given: unknown): unknown {
  const { unwrap } = codec.form;
  const value = unwrap ? unwrap(given) : given;
  if (codec.isPlainInteger(value) || !isKeyLike(value) || isPattern(value)) return value;
  const key = codec.parseStored(value);
  const stored = codec.isBinary ? codec.toBytes(key) : `${key}`;
  if (codec.publicIds && value !== given) return markedAsPublic(stored, given as string);
  const lookUp = differsInCase(value, key) && codec.lookUpLetterCase?.(value);
  return lookUp ? markedAsSql(`${key}`, lookUp) : stored;
}

function fromStored(codec: ColumnCodec, value: unknown): unknown {
  // The query cache keeps its rows as JSON, where bytes are a plain object.
  const cached = value as { type?: string; data: number[] } | undefined;
  const stored = cached?.type === 'Buffer' ? Buffer.from(cached.data) : unmarked(value);
  if (isKeyLike(stored)) return codec.read(stored);
  const { wrap } = codec.form;
  return wrap && stored === null ? wrap(stored) : stored;
}

const isPattern = (value: unknown) => typeof value === 'string' && value.includes('%');

/** TypeORM also passes null, find operators and functions that return SQL. */
export function isKeyLike(value: unknown): value is string | bigint | number | object {
  if (typeof value === 'object')
    return value instanceof Uint8Array || (value !== null && '_bsontype' in value);
  return typeof value === 'string' || typeof value === 'bigint' || typeof value === 'number';
}
