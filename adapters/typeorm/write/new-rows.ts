// Shows the user's objects to the kit as new rows.
import type { EntityMetadata, ObjectLiteral } from 'typeorm';
import type { NewRow } from '../../kit/index.js';
import type { ColumnCodec } from '../declare/column-codec.js';
import { unmarked } from '../read/marks.js';
import type { KeyedTable } from '../registry.js';
import { copyOf, getKey, setKey } from './row-values.js';

/** One key of one of the rows of an insert. */
class KeyInRow implements NewRow<EntityMetadata> {
  readonly entity: EntityMetadata;
  readonly only: string;

  constructor(
    private readonly table: KeyedTable,
    private readonly key: ColumnCodec,
    private readonly rows: ObjectLiteral[],
    private readonly at: number,
    readonly mayBeSkipped: boolean,
  ) {
    this.entity = table.metadata;
    this.only = key.column.propertyPath;
  }

  get(property: string): unknown {
    const row = this.rows[this.at] as ObjectLiteral;
    const scope = property === this.only ? undefined : this.key.scopeColumns.get(property);
    return scope
      ? unmarked(this.table.dataSource.driver.preparePersistentValue(scope.getEntityValue(row), scope))
      : getKey(this.key.column, row);
  }

  set(_: string, value: unknown): void {
    const {
      rows,
      at,
      key: { column },
    } = this;
    // A row that has a key by now is an object listed twice, or in two inserts at once.
    if (getKey(column, rows[at] as ObjectLiteral) != null) rows[at] = copyOf(rows[at] as ObjectLiteral);
    setKey(column, rows[at] as ObjectLiteral, value);
  }
}

export function newRows(
  table: KeyedTable,
  keys: ColumnCodec[],
  rows: ObjectLiteral[],
  mayBeSkipped = false,
): NewRow<EntityMetadata>[] {
  const found: KeyInRow[] = [];
  for (const key of keys.filter(({ spec }) => !spec.isExisting))
    for (let at = 0; at < rows.length; at++) found.push(new KeyInRow(table, key, rows, at, mayBeSkipped));
  return found;
}
