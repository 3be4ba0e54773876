import {
  invalidOption,
  KeyCodec,
  type KeyField,
  type PublicSpelling,
  publicSpelling,
  storedSpelling,
} from '../kit/index.js';
import type { SqlDialect } from '../stores/index.js';
import type { KeyDefinition } from './definition.js';
import type { ColumnMetadata } from './internals.js';
import { isOwnQuery } from './own-queries.js';

const unwrapper =
  ({ unwrap, tryUnwrap }: PublicSpelling) =>
  (given: unknown) =>
    isOwnQuery() ? (tryUnwrap(given) ?? given) : unwrap(given);

/** A key column of one data source. */
export class KeyColumn extends KeyCodec {
  /** By the names in the spec's scope. */
  readonly scopeColumns: Map<string, ColumnMetadata>;

  readonly place: { schema?: string; table: string; column: string };
  /** For a key that is stored as text: the SQL that finds its stored spelling, given another than its own. */
  readonly lookUpSpelling?: (other: string) => string | undefined;

  readonly publicIds?: PublicSpelling;

  constructor(
    readonly column: ColumnMetadata,
    readonly definition: KeyDefinition,
    dialect: SqlDialect | undefined,
    fieldOf: () => KeyField,
  ) {
    const { spec, swapTime, transformers } = definition;
    const own = transformers.length > 0 && {
      wrap: (value: unknown): unknown => transformers.reduceRight((each, { from }) => from(each), value),
      unwrap: (value: unknown): unknown => transformers.reduce((each, { to }) => to(each), value),
    };
    const as =
      spec.type === 'integer'
        ? (spec.as ?? (spec.isExisting && definition.isInt ? 'number' : 'string'))
        : 'string';
    const publicIds = spec.isPublic ? publicSpelling(fieldOf) : undefined;
    const converters = publicIds
      ? { wrap: publicIds.wrap, unwrap: unwrapper(publicIds), isWrapped: publicIds.isWrapped }
      : own;
    super(spec, { as, swapTime, ...converters }, `${column.entityMetadata.name}.${column.propertyPath}`);
    this.publicIds = publicIds;
    this.scopeColumns = new Map(spec.scope.map((name) => [name, this.scopeColumn(name)]));
    const { schema, database, tableName: table } = column.entityMetadata;
    this.place = {
      schema: dialect && { postgres: schema, mysql: database, sqlite: undefined }[dialect],
      table,
      column: column.databaseName,
    };
    const isText =
      spec.type !== 'integer' && !definition.binary && !(spec.type === 'uuid' && dialect === 'postgres');
    if (dialect && isText && !publicIds)
      this.lookUpSpelling = (other) => storedSpelling(this, this.place, other, dialect);
    if (definition.early && (spec.scope.length > 0 || (spec.kind === 'ticket' && spec.gapless)))
      throw invalidOption(`The "early" of ${this.label}`, true, 'left out for a scoped or gapless ticket');
  }

  /** A relation stands for its foreign key. */
  private scopeColumn(name: string): ColumnMetadata {
    const entity = this.column.entityMetadata;
    const [column, ...others] = entity.findColumnsWithPropertyPath(name);
    if (column && others.length === 0) return column;
    throw invalidOption(
      `The scope of ${this.label}`,
      name,
      `one of ${entity.columns.map((each) => each.propertyPath).join(', ')}`,
    );
  }
}
