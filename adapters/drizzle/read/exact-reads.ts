// Keeps drivers and JSON from rounding the 64-bit keys that a query returns.
import { Column, is, SQL, StringChunk, Subquery } from 'drizzle-orm';
import { isRounded } from '../../../src/input/integer-id.js';
import { KeyflakeError, readIntegersExactly } from '../../kit/index.js';
import { missingPart } from '../../patching/wrap-method.js';
import type { SqlDialect } from '../../stores/index.js';
import { asText, inJson } from '../declare/converters.js';
import { definitionOf } from '../declare/definitions.js';
import type { Builder, Database } from '../patches/internals.js';
import { type Flavour, PATCHES, relationalBuilders } from '../patches/table.js';
import { integerKeyIn, isIntegerKey, partsOf, type Selection, startsWith } from './selections.js';
import { castOutermost } from './sqlite-reads.js';

/** Has 64-bit keys read as text wherever a driver or JSON would round them. A key that is rounded anyway is an error. */
export function readKeysExactly(
  { dialect: builder, $client: client }: Pick<Database, 'dialect' | '$client'>,
  flavour: Flavour,
): void {
  const { dialect, isOne } = flavour;
  if (client && 'defaultSafeIntegers' in client) readIntegersExactly(client);
  else if (dialect === 'sqlite') castOutermost(builder, isOne);
  // From 1.0, the column itself says how it goes into JSON.
  if (isOne) return;
  for (const name of relationalBuilders(flavour)) {
    PATCHES.wrap<Builder, [{ nestedQueryRelation?: unknown }], { sql: SQL; selection: Selection }>(
      builder,
      `Dialect.${name}`,
      (_, args, build) => {
        const built = build(...args);
        if (args[0].nestedQueryRelation) castInJson(built.sql, built.selection, dialect);
        return built;
      },
    );
  }
}

/** A related row travels as a JSON array of its selection. */
function castInJson(query: SQL, selection: Selection, dialect: SqlDialect): void {
  const items = ownJsonArray(query)?.queryChunks;
  if (!items) throw missingPart('a JSON array for each related row', PATCHES.versions);
  selection.forEach((selected, at) => {
    // A comma stands between each two.
    const key = is(selected.field, Column) && definitionOf(selected.field);
    if (key) items[2 * at] = inJson(items[2 * at], key, dialect);
    else if (isIntegerKey(selected) || guardExtra(selected.field))
      items[2 * at] = asText(items[2 * at], dialect);
  });
}

/** Drizzle drops the `mapWith` of an extra. One that only repeats a key is read exactly, and any other is checked. */
function guardExtra(field: unknown): boolean {
  const parts = is(field, SQL.Aliased)
    ? field.sql.queryChunks.filter((chunk) => !is(chunk, StringChunk) || chunk.value.join(''))
    : [];
  if (!is(field, SQL.Aliased) || !parts.some(integerKeyIn)) return false;
  const isKeyAlone = parts.length === 1;
  const key = isKeyAlone ? integerKeyIn(parts[0]) : undefined;
  field.sql.mapWith((value: unknown) => {
    if (key && definitionOf(key)?.spec.isPublic) return key.mapFromDriverValue(value);
    if (isKeyAlone) return Number.isSafeInteger(Number(value)) ? Number(value) : value;
    if (!isRounded(value)) return value;
    throw new KeyflakeError(
      'PRECISION_LOST',
      `The extra ${field.fieldAlias} arrived as the JavaScript number ${value}, so its last digits are lost. Cast it to text.`,
    );
  });
  return isKeyAlone;
}

/** The first in the text, since those of deeper relations are inside it or after it. */
function ownJsonArray(chunk: unknown): SQL | undefined {
  if (is(chunk, Subquery)) return ownJsonArray(chunk._.sql);
  if (is(chunk, SQL.Aliased)) return ownJsonArray(chunk.sql);
  if (!is(chunk, SQL)) return undefined;
  if (startsWith(chunk, /^json_(build_)?array\($/)) return partsOf(chunk)[0];
  for (const inner of chunk.queryChunks) {
    const found = ownJsonArray(inner);
    if (found) return found;
  }
  return undefined;
}
