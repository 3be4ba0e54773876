// A Drizzle column converts its values by itself, and knows of no database. So a public one is bound to the secret
// of the database that uses its table.
import { is, Table } from 'drizzle-orm';
import { type KeyedEntity, KeyflakeError, type PublicIdSettings } from '../../kit/index.js';
import { definitionOf, keyTypesOf } from './definitions.js';
import { columnsOf, wouldShowRawKeys } from './tables.js';

export function bindPublicColumns(
  table: Table,
  entity: KeyedEntity,
  settings: PublicIdSettings | undefined,
  isOpen: () => boolean,
): void {
  for (const [property, column] of columnsOf(table)) {
    const definition = definitionOf(column);
    const target = settings?.references?.[`${entity.name}.${property}`];
    if (is(target, Table) && !definition && keyTypesOf(target).hasPublic && !/json/.test(column.getSQLType()))
      throw wouldShowRawKeys(`${entity.name}.${property}`);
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
