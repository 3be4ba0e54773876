// A Drizzle column converts its values by itself, and knows of no database. So a public one is bound to the secret
// of the database that uses its table.
import { type Column, getTableColumns, type Table } from 'drizzle-orm';
import { type KeyedEntity, KeyflakeError, type PublicIdSettings, wrapMethod } from '../kit/index.js';
import { definitionOf } from './columns.js';
import { integerKeyIn, type Selection } from './selections.js';

export function bindPublicColumns(
  table: Table,
  entity: KeyedEntity,
  settings: PublicIdSettings | undefined,
  isOpen: () => boolean,
): void {
  for (const [property, column] of Object.entries<Column>(getTableColumns(table))) {
    const definition = definitionOf(column);
    if (!definition?.spec.isPublic) continue;
    const [field, label] = [entity.property(property)?.key, `${entity.name}.${property}`];
    if (!field)
      throw new KeyflakeError(
        'NOT_SET_UP',
        `${label} is public, and nothing says whose keys it holds. Add .references(), or { to: () => table.id } to its options.`,
      );
    const { binding } = definition;
    if (binding?.settings && binding.isOpen() && !sharesSecret(binding.settings, settings))
      throw new KeyflakeError(
        'INVALID_OPTION',
        `${label} is public, and another open database uses it under another secret. Give both the same publicIds, or make the tables once for each.`,
      );
    definition.binding = { field, settings, isOpen };
  }
}

/** In a rotation, the later settings read all the ids of the earlier. */
function sharesSecret(earlier: PublicIdSettings, later: PublicIdSettings | undefined): boolean {
  const known = later ? [later.secret, ...(later.previousSecrets ?? [])] : [];
  return known.some((secret) => Buffer.from(secret).equals(Buffer.from(earlier.secret)));
}

/** Before 1.0, a statement reads its rows through one of these, and then converts them. */
const ROW_READERS = ['values', 'queryWithCache'];

/** Lets each public column that a statement selects encrypt all its values in one call. */
export function encryptTogether(prepared: object, selection: unknown): void {
  const columns = (Array.isArray(selection) ? (selection as Selection) : []).flatMap(({ field }, at) => {
    const column = integerKeyIn(field);
    const expect = column && definitionOf(column)?.form.expect;
    return expect ? { at, expect } : [];
  });
  function announce(result: unknown): unknown {
    // pg gives `{ rows }`, and mysql2 `[rows, fields]`.
    const { rows = result } = (result ?? {}) as { rows?: unknown };
    const list: unknown = Array.isArray(rows) && Array.isArray(rows[0]?.[0]) ? rows[0] : rows;
    if (Array.isArray(list)) for (const { at, expect } of columns) expect(list.map((row) => row?.[at]));
    return result;
  }
  const reader = columns.length > 0 && ROW_READERS.find((name) => name in prepared);
  if (!reader) return;
  wrapMethod(prepared, reader, (_, args, read) => {
    const result = read(...args);
    return result instanceof Promise ? result.then(announce) : announce(result);
  });
}
