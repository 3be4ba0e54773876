import { invalidOption, KeyField } from '../kit/index.js';
import type { SqlDialect } from '../stores/index.js';
import type { KeyDefinition } from './definition.js';
import type { ColumnMetadata } from './internals.js';

/** A key column of one data source. */
export class KeyColumnField extends KeyField {
  readonly scopeColumns: ColumnMetadata[];

  constructor(
    readonly column: ColumnMetadata,
    readonly definition: KeyDefinition,
    dialect: SqlDialect,
  ) {
    const { spec, swapTime, isInt, transformers } = definition;
    const { name, tableName, schema, database } = column.entityMetadata;
    const intBits = column.unsigned && dialect === 'mysql' ? 32n : 31n;
    const scopeColumns = scopeColumnsOf(column, definition);
    super(spec, {
      entity: name,
      property: column.propertyPath,
      schema: { postgres: schema, mysql: database, sqlite: undefined }[dialect],
      table: tableName,
      column: column.databaseName,
      scope: scopeColumns.map((each) => each.databaseName),
      isId: column.isPrimary,
      as: spec.type === 'integer' ? (spec.as ?? 'string') : 'string',
      max: isInt ? 2n ** intBits - 1n : undefined,
      swapTime,
      wrap:
        transformers.length > 0
          ? (value) => transformers.reduceRight((each, { from }) => from(each), value)
          : undefined,
      unwrap:
        transformers.length > 0
          ? (value) => transformers.reduce((each, { to }) => to(each), value)
          : undefined,
    });
    this.scopeColumns = scopeColumns;
    if (definition.early && this.needsRow)
      throw invalidOption(`The "early" of ${this.label}`, true, 'left out for a scoped or gapless ticket');
  }
}

/** A relation stands for its foreign key. */
function scopeColumnsOf({ entityMetadata: entity, propertyPath }: ColumnMetadata, { spec }: KeyDefinition) {
  return spec.scope.map((name) => {
    const [column, ...others] = entity.findColumnsWithPropertyPath(name);
    if (column && others.length === 0) return column;
    const names = entity.columns.map((each) => each.propertyPath).join(', ');
    throw invalidOption(`The scope of ${entity.name}.${propertyPath}`, name, `one of ${names}`);
  });
}
