import { KeyField } from '../kit/index.js';
import type { SqlDialect } from '../stores/index.js';
import type { KeyDefinition } from './definition.js';
import type { ColumnMetadata } from './internals.js';

/** A key column of one data source. */
export class KeyColumnField extends KeyField {
  constructor(
    readonly column: ColumnMetadata,
    readonly definition: KeyDefinition,
    dialect: SqlDialect,
  ) {
    const { spec, swapTime, isInt, transformers } = definition;
    const { name, tableName, schema, database } = column.entityMetadata;
    const intBits = column.unsigned && dialect === 'mysql' ? 32n : 31n;
    super(spec, {
      entity: name,
      property: column.propertyPath,
      schema: { postgres: schema, mysql: database, sqlite: undefined }[dialect],
      table: tableName,
      column: column.databaseName,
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
  }
}
