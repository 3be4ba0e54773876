// Which column a name in a user's text stands for: `order.id`, `"order"."id"`, or `id` alone.
import type { EntityMetadata } from 'typeorm';
import type { Alias, ColumnMetadata } from '../patches/internals.js';
import { tables } from '../registry.js';

const WORD = '["`]?[a-z_]\\w*["`]?';
/** A name, with any dots and quotes. */
export const NAME = `${WORD}(?:\\.${WORD})*`;

export const unquoted = (name: string) => name.replace(/["`]/g, '');

export const keyIn = (column: ColumnMetadata | undefined) =>
  column && tables.get(column.entityMetadata)?.origins.get(column);

export function aliasesOf(aliases: Alias[]): Map<string, EntityMetadata> {
  return new Map(
    aliases.filter(({ hasMetadata }) => hasMetadata).map(({ name, metadata }) => [name, metadata]),
  );
}

/** With no alias, a name counts only if `mayBeBare`, and if one entity alone has it. */
export function columnNamed(
  aliases: Map<string, EntityMetadata>,
  name: string,
  mayBeBare: boolean,
): ColumnMetadata | undefined {
  const [first = '', ...rest] = unquoted(name).split('.');
  const entity = rest.length > 0 ? aliases.get(first) : undefined;
  if (entity) return columnOf(entity, rest.join('.'));
  const [only, other] = mayBeBare
    ? [...aliases.values()].flatMap((each) => columnOf(each, unquoted(name)) ?? [])
    : [];
  return other ? undefined : only;
}

function columnOf(entity: EntityMetadata, path: string): ColumnMetadata | undefined {
  return entity.findColumnWithPropertyPath(path) ?? entity.findColumnWithDatabaseName(path);
}
