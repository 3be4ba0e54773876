// A parameter in a condition that is written as text passes no transformer. A public id would reach the database as
// it is, and MySQL may compare a string with a key as a double.

import { type EntityMetadata, type ObjectLiteral, QueryBuilder, type ValueTransformer } from 'typeorm';
import { isRounded } from '../../../src/input/integer-id.js';
import { comparisonsIn, KeyflakeError } from '../../kit/index.js';
import type { ColumnCodec } from '../declare/column-codec.js';
import { type Builder, type ColumnMetadata, dataSourceOf } from '../patches/internals.js';
import { PATCHES } from '../patches/table.js';
import { type KeyedSource, sources } from '../registry.js';
import { aliasesOf, columnNamed, keyIn, NAME, unquoted } from './column-names.js';
import { asGiven, isConverted, markedAsPublic, unmarked } from './marks.js';

const LITERAL = /'(?:[^']|'')*'|::\s*\w+(?:\[\])?/g;
/** A parameter; or a name, alone or in its `MIN` or `MAX`. */
const PART = new RegExp(
  String.raw`:(?:\.\.\.)?([\w.]+)|\b(?:min|max)\( *(${NAME}) *\)|(?<![\w.])(${NAME})`,
  'gi',
);
const SUBQUERY_TABLE = new RegExp(String.raw`\b(?:from|join)\s+(${NAME})(?:\s+as)?\s+(${NAME})`, 'gi');

export function hookTextConditions(): void {
  PATCHES.wrap<Builder, [], ObjectLiteral>(
    QueryBuilder.prototype,
    'QueryBuilder.getParameters',
    (builder, _, getParameters) => {
      const parameters = getParameters();
      // TypeORM's own conditions have been through the transformer.
      const names = Object.keys(parameters).filter((name) => !name.startsWith('orm_'));
      const source = names.length > 0 ? sources.get(dataSourceOf(builder)) : undefined;
      if (!source) return parameters;
      const met = columnsMet(builder, source);
      for (const name of names) {
        const columns = met.get(name);
        if (columns) parameters[name] = bind(name, parameters[name], columns, source);
      }
      return parameters;
    },
  );
}

function textsIn(condition: unknown): string[] {
  if (typeof condition === 'string') return [condition];
  if (Array.isArray(condition)) return condition.flatMap(textsIn);
  const { condition: inner, selection, subQuery } = (condition ?? {}) as Record<string, unknown>;
  return condition ? textsIn(inner ?? selection ?? subQuery) : [];
}

/** For each parameter, what it is compared with at each use. Undefined stands for anything but a known column. */
function columnsMet(builder: Builder, source: KeyedSource): Map<string, (ColumnMetadata | undefined)[]> {
  const { wheres, havings, joinAttributes, selects, aliases } = builder.expressionMap;
  const met = new Map<string, (ColumnMetadata | undefined)[]>();
  for (const text of textsIn([wheres, havings, joinAttributes, selects, aliases])) {
    for (const { parameter, meets } of text.includes(':') ? partsOf(text, builder, source) : [])
      if (parameter) met.set(parameter, [...(met.get(parameter) ?? []), meets]);
  }
  return met;
}

interface Part {
  parameter?: string;
  column?: ColumnMetadata;
  meets?: ColumnMetadata;
}

function partsOf(whole: string, builder: Builder, source: KeyedSource): Part[] {
  const text = whole.replace(LITERAL, '').replaceAll('#', '');
  const inner = [...text.matchAll(SUBQUERY_TABLE)];
  const aliases = aliasesOf(builder.expressionMap.aliases);
  const hasSubquery = /\bselect\b/i.test(text);

  const parts: Part[] = [];
  const outline = text.replace(PART, (found, parameter?: string, inCall?: string, alone?: string, at = 0) => {
    // Two subqueries may give one alias to different tables.
    while (inner[0] && inner[0].index < at) {
      const [, name = '', alias = ''] = inner.shift() ?? [];
      const entity = entityOfTable(source, name);
      if (entity) aliases.set(unquoted(alias), entity);
    }
    const column = parameter ? undefined : columnNamed(aliases, inCall ?? alone ?? '', !hasSubquery);
    return parameter || column ? `#${parts.push({ parameter, column }) - 1}` : found;
  });

  const withLists = outline.replace(/(?:=\s*any|(?:<>|!=)\s*all)\s*\(/gi, ' in (');
  for (const { left, right } of comparisonsIn(withLists)) {
    const [first = {}, second = {}] = [parts[left], parts[right]];
    first.meets ??= second.column;
    second.meets ??= first.column;
  }
  return parts;
}

function entityOfTable({ dataSource }: KeyedSource, name: string): EntityMetadata | undefined {
  const path = unquoted(name);
  return dataSource.entityMetadatas.find(
    ({ tablePath, tableName }) => path === tablePath || path === tableName,
  );
}

function bind(
  name: string,
  given: unknown,
  columns: (ColumnMetadata | undefined)[],
  source: KeyedSource,
): unknown {
  const keys = columns.map(keyIn);
  const each = (convert: (value: unknown) => unknown) =>
    Array.isArray(given) ? given.map(convert) : convert(given);
  const publicKey = keys.find((key) => key?.publicIds);
  if (publicKey) {
    if (columns.some((column) => column && keyIn(column) !== publicKey)) throw meetsTwo(name, publicKey);
    return each((value) => storedPublicKey(publicKey, value));
  }
  if (columns.includes(undefined)) refusePublicId(source, name, given);
  // A search such as `id = :text OR name = :text` needs its text.
  const [key] = keys.every((other) => other?.spec.type === 'integer') ? keys : [];
  if (!key) return given;
  return each((value) => (key.isPlainInteger(value) || isRounded(value) ? key.parseStored(value) : value));
}

/** An integer goes as a bigint, since SQLite would compare text with an aggregate as text. */
function storedPublicKey(key: ColumnCodec, value: unknown): unknown {
  const stored: unknown = (key.column.transformer as ValueTransformer).to(value);
  if (key.spec.type !== 'integer' || stored === null || stored === undefined) return stored;
  const integer = key.parseStored(unmarked(stored));
  return isConverted(stored) ? markedAsPublic(integer, asGiven(stored) as string) : integer;
}

function meetsTwo(parameter: string, { label }: ColumnCodec): KeyflakeError {
  return new KeyflakeError(
    'UNSUPPORTED',
    `:${parameter} is compared with the public key ${label}, and with another column. Give each a parameter of its own.`,
  );
}

/** MySQL and SQLite would compare it with a key as it is, and find no row or a wrong one. */
function refusePublicId({ publicKeys, options }: KeyedSource, parameter: string, given: unknown): void {
  const isPublicId = (value: unknown) =>
    publicKeys.some(({ publicIds }) => publicIds?.tryUnwrap(value) !== undefined);
  if (!options.publicIds || publicKeys.length === 0 || ![given].flat().some(isPublicId)) return;
  throw new KeyflakeError(
    'UNSUPPORTED',
    `:${parameter} is a public id, and keyflake cannot tell which column it meets. Compare it with alias.property, or pass keys.storedId(entity, id).`,
  );
}
