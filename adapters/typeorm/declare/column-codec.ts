// The conversions of one key column. TypeORM needs them while it reads its entities, before the kit has fields.
import {
  invalidOption,
  KeyCodec,
  type KeyField,
  type PublicConverter,
  publicSpelling,
  storedSpelling,
} from '../../kit/index.js';
import { isNativeUuid } from '../../sql/column-types.js';
import type { SqlDialect } from '../../stores/index.js';
import type { ColumnMetadata } from '../patches/internals.js';
import { isOwnQuery } from '../read/own-queries.js';
import type { ColumnSpec } from './column-spec.js';

export class ColumnCodec extends KeyCodec {
  declare readonly spec: ColumnSpec;
  /** The column holds bytes. */
  readonly isBinary: boolean;
  /** By the names in the spec's scope. */
  readonly scopeColumns: Map<string, ColumnMetadata>;
  readonly address: { schema?: string; table: string; column: string };
  /** For a key that is stored as text: the SQL that finds the letter case in which a given key is stored. */
  readonly lookUpLetterCase?: (other: string) => string | undefined;
  /** Set for a key with `as: "public"`. */
  readonly publicIds?: PublicConverter;

  /** `dialect` is undefined for a driver that takes only text keys. */
  constructor(
    readonly column: ColumnMetadata,
    spec: ColumnSpec,
    dialect: SqlDialect | undefined,
    fieldOf: () => KeyField,
  ) {
    const publicIds = spec.isPublic ? publicSpelling(fieldOf) : undefined;
    const converters = publicIds ? publicConverters(publicIds) : ownConverters(spec);
    const isBinary = spec.binary && !isNativeUuid(spec.type, dialect);
    const label = `${column.entityMetadata.name}.${column.propertyPath}`;
    super(spec, { as: propertyTypeOf(spec), swapTime: spec.swapTime, ...converters }, label);
    this.isBinary = isBinary;
    this.publicIds = publicIds;
    this.scopeColumns = new Map(spec.scope.map((name) => [name, this.scopeColumn(name)]));
    const { schema, database, tableName: table } = column.entityMetadata;
    this.address = {
      schema: dialect && { postgres: schema, mysql: database, sqlite: undefined }[dialect],
      table,
      column: column.databaseName,
    };
    const isText = spec.type !== 'integer' && !isBinary && !isNativeUuid(spec.type, dialect);
    if (dialect && isText && !publicIds)
      this.lookUpLetterCase = (other) => storedSpelling(this, this.address, other, dialect);
    if (spec.early && (spec.scope.length > 0 || (spec.kind === 'ticket' && spec.gapless)))
      throw invalidOption(`The "early" of ${label}`, true, 'left out for a scoped or gapless ticket');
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

/** As in TypeORM's own columns, a bigint is a string and an int is a number. */
function propertyTypeOf({ type, as, isExisting, isInt }: ColumnSpec) {
  if (type !== 'integer') return 'string';
  return as ?? (isExisting && isInt ? 'number' : 'string');
}

function publicConverters({ wrap, unwrap, tryUnwrap, isWrapped }: PublicConverter) {
  return {
    wrap,
    isWrapped,
    unwrap: (given: unknown) => (isOwnQuery() ? (tryUnwrap(given) ?? given) : unwrap(given)),
  };
}

function ownConverters({ transformers }: ColumnSpec) {
  if (transformers.length === 0) return {};
  return {
    wrap: (value: unknown): unknown => transformers.reduceRight((each, { from }) => from(each), value),
    unwrap: (value: unknown): unknown => transformers.reduce((each, { to }) => to(each), value),
  };
}
