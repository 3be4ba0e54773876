import { FindOperator, type ValueTransformer } from 'typeorm';
import { invalidOption, KeyflakeError, releaseWide } from '../kit/index.js';
import type { SqlDialect } from '../stores/index.js';
import { definitionOf } from './definition.js';
import type { ColumnMetadata } from './internals.js';
import type { KeyColumn } from './key-column.js';
import { differsInCase } from './letter-case.js';
import { isConverted, markedAsPublic, markedAsSql, unmarked } from './marks.js';
import { keyTransformers } from './operators.js';

const BINARY_TYPES = { mysql: 'binary', postgres: 'bytea', sqlite: 'blob' } as const;

/** Bytes that were put in a row on purpose, for a query that skips the transformer. */
export const storedBytes = releaseWide('typeorm-bytes', () => new WeakSet<object>());

/** Gives a key column, or one that points to a key, the type and conversions that suit the database. */
export function mapColumn(column: ColumnMetadata, field: KeyColumn, dialect: SqlDialect | undefined): void {
  const { type } = field.spec;
  const binary =
    field.definition.binary &&
    type !== 'integer' &&
    type !== 'text' &&
    !(type === 'uuid' && dialect === 'postgres');
  if (column === field.column || column.referencedColumn)
    Object.assign(column, columnType(field, dialect, binary));
  // A foreign key with a transformer of the user's is left to it.
  if (column.transformer && !definitionOf(column) && !keyTransformers.has(column.transformer)) {
    if (!field.publicIds) return;
    throw invalidOption(
      `The transformer of ${column.entityMetadata.name}.${column.propertyPath}`,
      column.transformer,
      'left out, since the column holds a public key',
    );
  }
  if (
    field.publicIds &&
    ['closure-table', 'materialized-path', 'nested-set'].includes(`${column.entityMetadata.treeType}`)
  )
    throw new KeyflakeError(
      'UNSUPPORTED',
      `${column.entityMetadata.name} is a tree, and TypeORM's tree queries pass by its key's column. Leave out as: "public", and use toPublic.`,
    );
  column.transformer = transformer(field, binary);
  const { to } = column.transformer;
  // TypeORM compares some raw values with properties, and those may be bytes, numbers or text.
  const identify = (value: unknown) =>
    isKeyLike(value) ? (field.publicIds?.tryUnwrap(value) ?? field.parseStored(unmarked(value))) : value;
  column.compareEntityValue = (entity, raw) =>
    identify(to(column.getEntityValue(entity))) === identify(isKeyLike(raw) ? raw : to(raw));
  readInOneSpelling(column, field);
  if (binary && column.entityMetadata.treeType) {
    throw new KeyflakeError(
      'UNSUPPORTED',
      `${column.entityMetadata.name} is a tree, and TypeORM's tree queries cannot match binary keys. Leave out "binary", or use a snowflake.`,
    );
  }
}

function columnType(
  { spec: { type, isExisting }, width, definition, column }: KeyColumn,
  dialect: SqlDialect | undefined,
  binary: boolean,
) {
  // Each driver has its own name for this.
  if (!dialect) return { type: String, length: type === 'text' ? column.length || '255' : `${width.text}` };
  // On SQLite, only a key of the type "integer" is the rowid, and that is what an auto-increment table has.
  const isWide = !definition.isInt && !(isExisting && dialect === 'sqlite');
  if (type === 'integer')
    return { type: isWide ? 'bigint' : dialect === 'mysql' ? 'int' : 'integer', length: '' };
  if (type === 'text') return { type: 'varchar', length: column.length || '255' };
  if (type === 'uuid' && dialect === 'postgres') return { type: 'uuid', length: '' };
  if (binary) return { type: BINARY_TYPES[dialect], length: dialect === 'mysql' ? `${width.bytes}` : '' };
  return { type: dialect === 'mysql' ? 'char' : 'varchar', length: `${width.text}` };
}

function transformer(field: KeyColumn, binary: boolean): ValueTransformer {
  const { wrap, unwrap } = field.spelling;
  const converter: ValueTransformer = {
    to(given: unknown) {
      // Older versions of TypeORM hand a find operator over whole, and would leave its values as they are.
      if (given instanceof FindOperator) {
        given.transformValue(converter);
        return given;
      }
      // A key may come through twice.
      if (isConverted(given)) return given;
      if (Array.isArray(given) && field.publicIds) return given.map(converter.to);
      const value = unwrap ? unwrap(given) : given;
      if (field.isPlainInteger(value) || !isKeyLike(value) || isPattern(value)) return value;
      const key = field.parseStored(value);
      const stored = binary ? field.toBytes(key) : `${key}`;
      if (field.publicIds && value !== given) return markedAsPublic(stored, given as string);
      if (binary) return stored;
      const lookUp = differsInCase(value, key) && field.lookUpSpelling?.(value);
      return lookUp ? markedAsSql(`${key}`, lookUp) : stored;
    },
    from(value: unknown) {
      if (field.publicIds?.isWrapped(value) && !isConverted(value)) return value;
      if (Array.isArray(value) && field.publicIds) return value.map(converter.from);
      // The query cache keeps its rows as JSON, where bytes are a plain object.
      const cached = value as { type?: string; data: number[] } | undefined;
      const stored = cached?.type === 'Buffer' ? Buffer.from(cached.data) : unmarked(value);
      if (isKeyLike(stored)) return field.read(stored);
      return wrap && stored === null ? wrap(stored) : stored;
    },
  };
  keyTransformers.add(converter);
  return converter;
}

/**
 * TypeORM tells rows apart by comparing properties with ===. Were "5" and 5n to differ, a save would
 * insert a row that exists, and delete the children that it was given.
 */
function readInOneSpelling(column: ColumnMetadata, field: KeyColumn): void {
  const { as, unwrap } = field.spelling;
  function normalize(value: unknown): unknown {
    if (!isKeyLike(value) || (as === 'string' && field.isPlainInteger(value))) return value;
    if (typeof value === 'object' && storedBytes.has(value)) return value;
    // In TypeORM's own queries a raw key is meant as it is.
    if (field.publicIds && field.publicIds.tryUnwrap(value) === undefined) return value;
    try {
      const given = unwrap ? unwrap(value) : value;
      const key = field.parseStored(given);
      return field.lookUpSpelling && differsInCase(given, key) ? value : field.format(key);
    } catch {
      // Not a key. The transformer says so, if it gets as far as a query.
      return value;
    }
  }
  // Not through wrapMethod, whose rest arguments would slow a bulk insert: these run several times a row.
  const [getValue, getMap] = [column.getEntityValue.bind(column), column.getEntityValueMap.bind(column)];
  const parents = column.embeddedMetadata?.parentPropertyNames ?? [];
  column.getEntityValue = (entity, transform) =>
    transform ? getValue(entity, true) : normalize(getValue(entity));
  column.getEntityValueMap = (...args: Parameters<typeof getMap>) => {
    const map = getMap(...args);
    let holder = map;
    for (const name of parents) holder = holder?.[name];
    if (holder && isKeyLike(holder[column.propertyName]))
      holder[column.propertyName] = normalize(holder[column.propertyName]);
    return map;
  };
}

const isPattern = (value: unknown) => typeof value === 'string' && value.includes('%');

/** TypeORM also passes null, find operators and functions that return SQL. */
export function isKeyLike(value: unknown): value is string | bigint | number | object {
  if (typeof value === 'object')
    return value instanceof Uint8Array || (value !== null && '_bsontype' in value);
  return typeof value === 'string' || typeof value === 'bigint' || typeof value === 'number';
}
