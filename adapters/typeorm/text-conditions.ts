// A parameter in a condition that is written as text passes no transformer. As a string, MySQL may compare it
// with a key as a double, and SQLite as text.
import { type ObjectLiteral, QueryBuilder } from 'typeorm';
import { comparisonsIn, wrapMethod } from '../kit/index.js';
import type { KeyColumn } from './key-column.js';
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
  const parts: { parameter?: string; key?: KeyColumn; meets?: KeyColumn }[] = [];
  const outline = text
    .replaceAll('#', '')
    .replace(PART, (_, parameter?: string, inCall?: string, alone?: string) => {
      return `#${parts.push({ parameter, key: keyAt(builder, inCall ?? alone) }) - 1}`;
    });
  for (const { left, right } of comparisonsIn(outline)) {
    const [first = {}, second = {}] = [parts[left], parts[right]];
    first.meets ??= second.key;
    second.meets ??= first.key;
  }
  for (const { parameter, meets: key } of parts) {
    if (key?.spec.type !== 'integer' || !parameter || !(parameter in parameters)) continue;
    // A search such as `id = :text OR name = :text` needs its text.
    if (parts.some((other) => other.parameter === parameter && !other.meets)) continue;
    const exact = (value: unknown) =>
      key.isPlainInteger(value) || isRounded(value) ? key.parseStored(value) : value;
    const given: unknown = parameters[parameter];
    parameters[parameter] = Array.isArray(given) ? given.map(exact) : exact(given);
  }
}

function keyAt({ expressionMap: { aliases } }: Builder, path = ''): KeyColumn | undefined {
  const [name, ...rest] = path.split('.');
  const alias = aliases.find((each) => each.name === name && each.hasMetadata);
  const column = alias?.metadata.findColumnWithPropertyPath(rest.join('.'));
  return column && tables.get(column.entityMetadata)?.origins.get(column);
}

const isRounded = (value: unknown) => Number.isInteger(value) && !Number.isSafeInteger(value);
