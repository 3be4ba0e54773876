// Hides a column that the user has already. A custom type would drop its identity or AUTO_INCREMENT, so the user's own
// builder stays, and only the conversions of the built column change.

import { type Column, is } from 'drizzle-orm';
import { MySqlColumn } from 'drizzle-orm/mysql-core';
import { PgColumn } from 'drizzle-orm/pg-core';
import {
  checkOptions,
  invalidOption,
  KeyCodec,
  KeyflakeError,
  keySpec,
  type PublicId,
} from '../../kit/index.js';
import { identityOf, replaceConverters } from '../patches/internals.js';
import { PATCHES } from '../patches/table.js';
import { convertersOf, publicFormOf } from './converters.js';
import { type Definition, definitions } from './definitions.js';

const INTEGER = /^(tiny|small|medium|big)?(int|integer|serial)( unsigned)?$/;

/**
 * Makes an integer key, or a foreign key to one, its public id everywhere in the program. The table does not change.
 *
 * @example
 * id: asPublic(serial().primaryKey(), { publicName: 'User' })
 */
export function asPublic<Builder extends { _: object }, const Name extends string = string>(
  builder: Builder,
  options?: {
    /** The name that the ids are made under. A foreign key has that of its key. */
    publicName?: Name;
  },
): Builder & { _: { $type: PublicId<Name> } } {
  if (typeof (builder as { build?: unknown } | undefined)?.build !== 'function')
    throw invalidOption('The column', builder, 'a column builder, such as serial().primaryKey()');
  const { publicName } = checkOptions(options, 'asPublic()', ['publicName']);
  const chosen = keySpec({ kind: 'increment', type: 'bigint', as: 'public', publicName }, 'asPublic()', true);
  const spec = { ...chosen, declaration: options ?? chosen.declaration };

  PATCHES.wrap<Builder, unknown[], Column>(builder, 'ColumnBuilder.build', (_, args, build) => {
    const column = build(...args);
    checkType(column);
    const definition: Definition = {
      spec,
      form: { as: 'string', ...publicFormOf(() => definition) },
      isReference: false,
    };
    const dialect = is(column, PgColumn) ? 'postgres' : is(column, MySqlColumn) ? 'mysql' : 'sqlite';
    replaceConverters(
      column,
      convertersOf(definition, new KeyCodec(spec, definition.form, column.name), dialect),
    );
    definitions.set(identityOf(column), definition);
    return column;
  });
  return builder as Builder & { _: { $type: PublicId<Name> } };
}

function checkType(column: Column): void {
  const isList = Boolean((column as { dimensions?: number }).dimensions);
  if (INTEGER.test(column.getSQLType()) && !isList && !column.columnType.includes('Custom')) return;
  throw new KeyflakeError(
    'KEY_TYPE_MISMATCH',
    `asPublic() takes one of Drizzle's own integer columns, and ${column.name} is of type ${column.getSQLType()}${isList ? '[]' : ''}. For any other key, write pgKey({ kind, as: "public" }) or its kin.`,
  );
}
