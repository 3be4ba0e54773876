// Gives a key column, or one that points to a key, the type and conversions that suit the database.
import { invalidOption, KeyflakeError, releaseWide } from '../../kit/index.js';
import { columnTypeOf, textLengthOf } from '../../sql/column-types.js';
import type { SqlDialect } from '../../stores/index.js';
import type { ColumnMetadata } from '../patches/internals.js';
import { differsInCase } from '../read/letter-case.js';
import { unmarked } from '../read/marks.js';
import { keyTransformers } from '../read/operators.js';
import type { ColumnCodec } from './column-codec.js';
import { specOf } from './column-spec.js';
import { isKeyLike, transformerOf } from './transformer.js';

const QUERIED_TREES = ['closure-table', 'materialized-path', 'nested-set'];

/** Bytes that were put in a row on purpose, for a query that skips the transformer. */
export const storedBytes = releaseWide('typeorm-bytes', () => new WeakSet<object>());

export function mapColumn(column: ColumnMetadata, codec: ColumnCodec, dialect: SqlDialect | undefined): void {
  if (column === codec.column || column.referencedColumn) Object.assign(column, columnType(codec, dialect));
  // A foreign key with a transformer of the user's is left to it.
  if (column.transformer && !specOf(column) && !keyTransformers.has(column.transformer)) {
    if (!codec.publicIds) return;
    throw invalidOption(
      `The transformer of ${column.entityMetadata.name}.${column.propertyPath}`,
      column.transformer,
      'left out, since the column holds a public key',
    );
  }
  refuseTree(column, codec);
  const transformer = transformerOf(codec);
  column.transformer = transformer;
  // TypeORM compares some raw values with properties, and those may be bytes, numbers or text.
  const identify = (value: unknown) =>
    isKeyLike(value) ? (codec.publicIds?.tryUnwrap(value) ?? codec.parseStored(unmarked(value))) : value;
  column.compareEntityValue = (entity, raw) =>
    identify(transformer.to(column.getEntityValue(entity))) ===
    identify(isKeyLike(raw) ? raw : transformer.to(raw));
  readInOneForm(column, codec);
}

function refuseTree({ entityMetadata: { name, treeType } }: ColumnMetadata, codec: ColumnCodec): void {
  if (codec.publicIds && QUERIED_TREES.includes(`${treeType}`))
    throw new KeyflakeError(
      'UNSUPPORTED',
      `${name} is a tree, and TypeORM's tree queries pass by its key's column. Leave out as: "public", and use toPublic.`,
    );
  if (codec.isBinary && treeType)
    throw new KeyflakeError(
      'UNSUPPORTED',
      `${name} is a tree, and TypeORM's tree queries cannot match binary keys. Leave out "binary", or use a snowflake.`,
    );
}

function columnType({ spec, width, isBinary, column }: ColumnCodec, dialect: SqlDialect | undefined) {
  // On SQLite, only a key of the type "integer" is the rowid, and that is what an auto-increment table has.
  const isInt = spec.isInt || (spec.isExisting && dialect === 'sqlite');
  const key = { type: spec.type, width, isBinary, isInt, length: column.length };
  // Each driver has its own name for `String`.
  if (!dialect) return { type: String, length: textLengthOf(key) };
  const usual = columnTypeOf(dialect, key);
  const isFixedText = usual.type === 'varchar' && spec.type !== 'text';
  return isFixedText && dialect === 'mysql' ? { ...usual, type: 'char' } : usual;
}

function normalized(codec: ColumnCodec, value: unknown): unknown {
  const { as, unwrap } = codec.form;
  if (!isKeyLike(value) || (as === 'string' && codec.isPlainInteger(value))) return value;
  if (typeof value === 'object' && storedBytes.has(value)) return value;
  // In TypeORM's own queries a raw key is meant as it is.
  if (codec.publicIds && codec.publicIds.tryUnwrap(value) === undefined) return value;
  try {
    const given = unwrap ? unwrap(value) : value;
    const key = codec.parseStored(given);
    return codec.lookUpLetterCase && differsInCase(given, key) ? value : codec.format(key);
  } catch {
    // Not a key. The transformer says so, if it gets as far as a query.
    return value;
  }
}

/**
 * TypeORM tells rows apart by comparing properties with ===. Were "5" and 5n to differ, a save would
 * insert a row that exists, and delete the children that it was given.
 */
function readInOneForm(column: ColumnMetadata, codec: ColumnCodec): void {
  // Not through a wrapper, whose rest arguments would slow a bulk insert: these run several times a row.
  const getValue = column.getEntityValue.bind(column);
  const getMap = column.getEntityValueMap.bind(column);
  const parents = column.embeddedMetadata?.parentPropertyNames ?? [];
  column.getEntityValue = (entity, transform) =>
    transform ? getValue(entity, true) : normalized(codec, getValue(entity));
  column.getEntityValueMap = (...args: Parameters<typeof getMap>) => {
    const map = getMap(...args);
    let holder = map;
    for (const name of parents) holder = holder?.[name];
    if (holder && isKeyLike(holder[column.propertyName]))
      holder[column.propertyName] = normalized(codec, holder[column.propertyName]);
    return map;
  };
}
