import type { EntityMetadata, ObjectLiteral } from 'typeorm';
import type { NewRow } from '../kit/index.js';
import type { KeyColumn } from './key-column.js';
import type { KeyedTable } from './registry.js';
import { copyOf, getKey, setKey } from './row-values.js';

/** One key column of the rows of an insert. */
export function newRows(
  { dataSource, metadata }: KeyedTable,
  { column, scopeColumns }: KeyColumn,
  rows: ObjectLiteral[],
  mayBeSkipped = false,
): NewRow<EntityMetadata>[] {
  return rows.map((row, at) => ({
    entity: metadata,
    only: column.propertyPath,
    mayBeSkipped,
    get(property) {
      const scope = scopeColumns.get(property);
      return scope
        ? dataSource.driver.preparePersistentValue(scope.getEntityValue(row), scope)
        : getKey(column, row);
    },
    set(_, key) {
      // A row that has a key by now is an object listed twice, or in two inserts at once.
      if (getKey(column, rows[at] as ObjectLiteral) != null) rows[at] = copyOf(rows[at] as ObjectLiteral);
      setKey(column, rows[at] as ObjectLiteral, key);
    },
  }));
}
