// A parameter in a condition that is written as text passes no transformer. As a string, MySQL may compare it
// with a key as a double, and SQLite as text.
import { type ObjectLiteral, QueryBuilder, type ValueTransformer } from 'typeorm';
import { comparisonsIn, KeyflakeError, wrapMethod } from '../kit/index.js';
import type { ColumnMetadata } from './internals.js';
import { tables } from './registry.js';

type Builder = QueryBuilder<ObjectLiteral>;

/** A parameter; or a property, alone or in its `MIN` or `MAX`. */
const PART = /(?<!:):(?:\.\.\.)?([\w.]+)|\b(?:min|max)\( *([\w.]+) *\)|(?<![\w'"`])([a-z_]\w*\.[\w.]+)/gi;

export function hookTextConditions(): void {
  wrapMethod<Builder, [], ObjectLiteral>(
    QueryBuilder.prototype,
    'getParameters',
    (builder, _, getParameters) => {
      const parameters = getParameters();
      const { wheres, havings, joinAttributes } = builder.expressionMap;
      if (wheres.length + havings.length + joinAttributes.length === 0) return parameters;
      const text = textsIn([wheres, havings, joinAttributes]).join(' ; ');
      // TypeORM's own conditions have been through the transformer.
      if (/:(?!(\.\.\.)?orm_param)/.test(text)) bindParameters(builder, text, parameters);
      return parameters;
    },
  );
}

function textsIn(condition: unknown): string[] {
  if (typeof condition === 'string') return [condition];
  if (Array.isArray(condition)) return condition.flatMap(textsIn);
  return condition ? textsIn((condition as { condition?: unknown }).condition) : [];
}

function bindParameters(builder: Builder, text: string, parameters: ObjectLiteral): void {
  const parts: { parameter?: string; column?: ColumnMetadata; meets?: ColumnMetadata }[] = [];
  const outline = text
    .replaceAll('#', '')
    .replace(PART, (_, parameter?: string, inCall?: string, alone?: string) => {
      return `#${parts.push({ parameter, column: columnAt(builder, inCall ?? alone) }) - 1}`;
    });
  for (const { left, right } of comparisonsIn(outline)) {
    const [first = {}, second = {}] = [parts[left], parts[right]];
    first.meets ??= second.column;
    second.meets ??= first.column;
  }
  const given = { ...parameters };
  for (const { parameter, meets } of parts) {
    const key = keyOf(meets);
    if (!parameter || !(parameter in parameters) || parameter.startsWith('orm_')) continue;
    if (key?.publicIds) {
      const toStored = (key.column.transformer as ValueTransformer).to;
      const stored = (value: unknown) =>
        key.spec.type === 'integer' && value != null ? key.parseStored(toStored(value)) : toStored(value);
      parameters[parameter] = Array.isArray(given[parameter])
        ? given[parameter].map(stored)
        : stored(given[parameter]);
      continue;
    }
    if (!meets) refusePublicId(builder, parameter, given[parameter]);
    if (key?.spec.type !== 'integer') continue;
    // A search such as `id = :text OR name = :text` needs its text.
    if (parts.some((other) => other.parameter === parameter && !keyOf(other.meets))) continue;
    const exact = (value: unknown) =>
      key.isPlainInteger(value) || isRounded(value) ? key.parseStored(value) : value;
    parameters[parameter] = Array.isArray(given[parameter])
      ? given[parameter].map(exact)
      : exact(given[parameter]);
  }
}

function columnAt({ expressionMap: { aliases } }: Builder, path = ''): ColumnMetadata | undefined {
  const [name, ...rest] = path.split('.');
  const alias = aliases.find((each) => each.name === name && each.hasMetadata);
  return alias?.metadata.findColumnWithPropertyPath(rest.join('.'));
}

const keyOf = (column?: ColumnMetadata) => column && tables.get(column.entityMetadata)?.origins.get(column);

/** MySQL and SQLite would compare it with a key as it is, and find no row or a wrong one. */
function refusePublicId({ expressionMap: { aliases } }: Builder, parameter: string, given: unknown): void {
  const entity = aliases.find(({ hasMetadata }) => hasMetadata)?.metadata;
  const keys = (entity && tables.get(entity)?.publicKeys) ?? [];
  const isPublicId = (value: unknown) =>
    keys.some(({ publicIds }) => publicIds?.tryUnwrap(value) !== undefined);
  if (keys.length === 0 || ![given].flat().some(isPublicId)) return;
  throw new KeyflakeError(
    'UNSUPPORTED',
    `:${parameter} is a public id, and keyflake cannot tell which column it meets. Compare it with alias.property, or pass the condition as an object.`,
  );
}

const isRounded = (value: unknown) => Number.isInteger(value) && !Number.isSafeInteger(value);
