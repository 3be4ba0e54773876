// Has a key's path, and a reference to one, take a key however it is written.
import mongoose, { type Schema, type SchemaType } from 'mongoose';
import type { DocumentKey } from '../../documents/index.js';
import { KeyCodec, KeyflakeError, keySpec, onceFor } from '../../kit/index.js';
import { castPopulated, discriminatorsOf, driver, isPopulatedValue, itemOf } from '../patches/internals.js';
import { PATCHES } from '../patches/table.js';

const idOf = (value: unknown) => (value instanceof mongoose.Document ? value._id : value);

/** Takes a key in any usual spelling, in documents and queries alike. */
export function castAsKey(path: SchemaType, field: DocumentKey): void {
  onceFor(path, 'mongoose-cast', () => {
    const isTopLevel = !field.info.column?.includes('.');
    function set(this: unknown, value: unknown): unknown {
      // In a query, the driver's side looks for both letter cases.
      const isKept = isTopLevel && !(this instanceof mongoose.Document) && field.isInOtherCase(value);
      return isKept ? value : parsedIfPlain(field, idOf(value));
    }
    if (!field.allowsMixedIds) return path.set(set);
    return PATCHES.wrap<SchemaType, unknown[]>(path, 'SchemaType.cast', (_, [given, ...rest], cast) => {
      const value = idOf(given);
      const isLoading = Boolean(rest[1]);
      if (value === null || value === undefined || (isLoading && typeof value === 'string')) return value;
      return castMixed(value, () => cast(field.cast(value), ...rest));
    });
  });
}

/** A value that is no key of ours is one of the collection's older ids. */
function castMixed(value: unknown, castAsOurs: () => unknown): unknown {
  try {
    return castAsOurs();
  } catch (error) {
    if (!(error instanceof KeyflakeError) || error.code === 'PRECISION_LOST') throw error;
    const isObjectId = typeof value === 'string' && /^[0-9a-f]{24}$/i.test(value);
    return isObjectId ? new driver.ObjectId(value) : value;
  }
}

/** Other values are left to Mongoose, whose errors are the ones that its users handle. */
function parsedIfPlain(field: DocumentKey, value: unknown): unknown {
  const isPlain = typeof value === 'string' || typeof value === 'number';
  const isOtherForm =
    field.storedType === 'string' && (typeof value === 'bigint' || value instanceof driver.UUID);
  return isPlain || isOtherForm ? field.cast(value) : value;
}

const ANY_INTEGER = new KeyCodec(keySpec('snowflake', 'id'), { as: 'bigint' }, 'A reference');

/** Makes BigInt and UUID references work as ObjectId references do. Tells whether any is a BigInt. */
export function supportReferences(schema: Schema, seen = new Set<Schema>()): boolean {
  if (seen.has(schema)) return false;
  seen.add(schema);
  const found = discriminatorsOf(schema).map((variant) => supportReferences(variant.schema, seen));
  schema.eachPath((_, path) => {
    const item = itemOf(path);
    const isReference =
      ['BigInt', 'UUID'].includes(item.instance) &&
      [path, item].some(({ options }) => options.ref ?? options.refPath);
    if (isReference) onceFor(item, 'mongoose-reference', () => castAsReference(item));
    found.push(
      (isReference && item.instance === 'BigInt') ||
        (item.schema !== undefined && supportReferences(item.schema, seen)),
    );
  });
  return found.includes(true);
}

function castAsReference(path: SchemaType): void {
  const isPlain = (value: unknown) =>
    (typeof value === 'string' && value !== '') || (typeof value === 'number' && value > 0);
  if (path.instance === 'BigInt')
    path.set((value: unknown) => (isPlain(value) ? ANY_INTEGER.parse(value) : value));
  // UUID paths cast a query's value without their setters.
  PATCHES.wrap<SchemaType, [string | null, unknown, unknown]>(
    path,
    'SchemaType.castForQuery',
    (_, [operator, value, context], cast) =>
      cast(operator, Array.isArray(value) ? value.map(idOf) : idOf(value), context),
  );
  PATCHES.wrap<SchemaType, unknown[]>(path, 'SchemaType.cast', (_, args, cast) => {
    const [value, document, init] = args;
    const isRow =
      typeof value === 'object' &&
      value !== null &&
      !('_bsontype' in value) &&
      !(value instanceof Uint8Array);
    if (isRow && isPopulatedValue(path, value, document, init)) return castPopulated(path, args);
    return cast(isRow && '_id' in value ? value._id : value, ...args.slice(1));
  });
}
