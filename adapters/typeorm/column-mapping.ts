import type { EntityMetadata, ValueTransformer } from 'typeorm';
import { KeyflakeError } from '../../src/errors.js';
import type { KeySpec } from '../kit/key-spec.js';
import { KEY_WIDTH, type Key, keyToBytes, parseKey } from '../kit/key-value.js';
import type { SqlDialect } from '../stores/dialects/dialect.js';

export type ColumnMetadata = EntityMetadata['columns'][number];

export interface KeyDefinition {
  spec: KeySpec;
  asBigInt: boolean;
  binary: boolean;
  swapTime: boolean;
}

const DEFINITION = Symbol.for('keyflake.typeorm.column');
const WRITES_BYTES = Symbol.for('keyflake.typeorm.bytes');
const PLAIN_INTEGER = /^(?:[1-9]\d{0,17}|[1-8]\d{18})$/;
const BINARY_TYPES = { mysql: 'binary', postgres: 'bytea', sqlite: 'blob' } as const;

/** The transformer is the one option that reaches a column's metadata from decorators and schemas alike. */
export function markAsKey(definition: KeyDefinition): ValueTransformer {
  const unchanged = (value: unknown) => value;
  return Object.assign({ to: unchanged, from: unchanged }, { [DEFINITION]: definition });
}

export function definitionOf(column: ColumnMetadata): KeyDefinition | undefined {
  return Object(column.transformer)[DEFINITION];
}

export function toProperty({ asBigInt }: KeyDefinition, key: Key): Key {
  return asBigInt ? key : `${key}`;
}

/** Gives a key column, or one that points to a key, the type and conversions that suit the database. */
export function mapColumn(column: ColumnMetadata, definition: KeyDefinition, dialect: SqlDialect): void {
  const { type } = definition.spec;
  const native = type === 'integer' || (type === 'uuid' && dialect === 'postgres');
  const binary = definition.binary && !native;
  if (native) {
    Object.assign(column, { type: type === 'uuid' ? 'uuid' : 'bigint', length: '' });
  } else if (binary) {
    const length = dialect === 'mysql' ? `${KEY_WIDTH[type].bytes}` : '';
    Object.assign(column, { type: BINARY_TYPES[dialect], length });
  } else {
    Object.assign(column, {
      type: dialect === 'mysql' ? 'char' : 'varchar',
      length: `${KEY_WIDTH[type].text}`,
    });
  }
  if (column.transformer && !definitionOf(column)) return;
  const { to, from } = transformer(definition, binary);
  column.transformer = Object.assign({ to, from }, { [WRITES_BYTES]: binary });
  // TypeORM compares some raw values with properties, and those may be bytes, numbers or text.
  column.compareEntityValue = (entity, raw) => from(column.getEntityValue(entity)) === from(raw);
  if (binary && column.entityMetadata.treeType) {
    throw new KeyflakeError(
      'UNSUPPORTED',
      `${column.entityMetadata.name} is a tree, and TypeORM's tree queries cannot match binary keys. Leave out "binary", or use a snowflake.`,
    );
  }
}

/** How a column turns a key into bytes, if it stores bytes. */
export function bytesWriterOf({
  transformer: conversions,
}: ColumnMetadata): ValueTransformer['to'] | undefined {
  return Object(conversions)[WRITES_BYTES] ? (conversions as ValueTransformer).to : undefined;
}

function transformer(definition: KeyDefinition, binary: boolean): ValueTransformer {
  const { spec, swapTime } = definition;
  // Old tables may hold a sentinel such as -1, which is no id but must still load.
  const read = (value: unknown) =>
    spec.type === 'integer' && Number(value) < 0
      ? BigInt(value as string)
      : parseKey(spec.type, value, swapTime);
  return {
    to(value) {
      if (spec.type === 'integer' && isPlainInteger(value)) return value;
      if (!isKeyLike(value) || (typeof value === 'string' && value.includes('%'))) return value;
      return binary ? keyToBytes(spec.type, read(value), swapTime) : `${read(value)}`;
    },
    from(value) {
      // The query cache keeps its rows as JSON, where bytes are a plain object.
      const stored = value?.type === 'Buffer' ? Buffer.from(value) : value;
      return isKeyLike(stored) ? toProperty(definition, read(stored)) : stored;
    },
  };
}

/** Most values are already what the database takes, and parsing them would slow a bulk insert by 5%. */
function isPlainInteger(value: unknown): boolean {
  return typeof value === 'string' && PLAIN_INTEGER.test(value);
}

/** TypeORM also passes null, find operators and functions that return SQL. */
export function isKeyLike(value: unknown): boolean {
  return (
    typeof value === 'string' ||
    typeof value === 'bigint' ||
    typeof value === 'number' ||
    value instanceof Uint8Array
  );
}
