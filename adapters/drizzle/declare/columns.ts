// pgKey, mysqlKey and sqliteKey: the columns that get keys.
import { type Column, sql } from 'drizzle-orm';
import { customType as mysqlType } from 'drizzle-orm/mysql-core';
import { customType as pgType } from 'drizzle-orm/pg-core';
import { customType as sqliteType } from 'drizzle-orm/sqlite-core';
import {
  checkOptions,
  type IntegerGenerator,
  invalidOption,
  type KeyChoice,
  KeyCodec,
  KeyflakeError,
  type KeySpec,
  keySpec,
  type PublicId,
} from '../../kit/index.js';
import {
  columnTypeOf,
  isNativeUuid,
  largestInteger,
  namesInt,
  type StoredKey,
} from '../../sql/column-types.js';
import type { SqlDialect } from '../../stores/index.js';
import { convertersOf, publicFormOf } from './converters.js';
import { type Definition, definitions } from './definitions.js';

/** How a key's column is stored. */
export interface KeyColumnOptions {
  /** In the database. Default: the property's. */
  name?: string;
  /** Tickets: the type of the column. Default "bigint". */
  type?: 'bigint' | 'int' | 'integer';
  /** The keys of a function: the length of the column. Default 255. */
  length?: number;
  /** Integer keys on MySQL: an unsigned column. */
  unsigned?: boolean;
  /** Text keys: store bytes. The property is a string either way. */
  binary?: boolean;
  /** Binary UUIDs: the order of MySQL's `UUID_TO_BIN(x, 1)`. */
  swapTime?: boolean;
}

/** The options of a column that refers to a key. */
export interface ReferenceOptions extends KeyColumnOptions {
  /** The key that it holds, where there is no foreign key or relation to say so. */
  to?: () => Column;
}

type IntegerChoice = 'snowflake' | 'ticket' | IntegerGenerator;

/** The type of the property. */
type ValueOf<Choice> = Choice extends { as: 'public' }
  ? Choice extends { publicName: infer Name extends string }
    ? PublicId<Name>
    : string
  : Choice extends { as: 'number' }
    ? number
    : Choice extends { as: 'string' }
      ? string
      : Choice extends IntegerChoice | { kind: IntegerChoice } | { generator: IntegerGenerator }
        ? bigint
        : string;

const COLUMN_OPTIONS = ['name', 'type', 'length', 'unsigned', 'binary', 'swapTime'];

/** The parameters of Drizzle's `customType`. */
function columnType<Value>(
  dialect: SqlDialect,
  choice: KeyChoice,
  given: ReferenceOptions | undefined,
  isReference: boolean,
) {
  const spec = keySpec(choice, 'The key', true);
  const options = checkOptions(
    given,
    `A ${spec.kind} column`,
    isReference ? [...COLUMN_OPTIONS, 'to'] : COLUMN_OPTIONS,
  );
  checkFitsColumn(spec, options, dialect);
  const { to, length, swapTime } = options;
  const isInt = namesInt(options.type);
  const isUnsigned = Boolean(options.unsigned) && dialect === 'mysql';
  const isBinary = options.binary && !isNativeUuid(spec.type, dialect);
  const form: Definition['form'] = {
    as: spec.as ?? (spec.type === 'integer' ? 'bigint' : 'string'),
    max: isInt ? largestInteger(32, isUnsigned) : undefined,
    isBinary,
    swapTime,
    ...(spec.isPublic && publicFormOf(() => definition)),
  };
  const codec = new KeyCodec(spec, form, `A ${spec.kind} column`);
  const definition: Definition = { spec, form, isReference, to };
  const stored = { type: spec.type, width: codec.width, isBinary, isInt, length: Number(length ?? 0) };
  const parameters = {
    dataType: () => sqlTypeOf(dialect, stored, isUnsigned),
    ...convertersOf<Value>(definition, codec, dialect),
  };
  definitions.set(parameters, definition);
  return parameters;
}

function checkFitsColumn(spec: KeySpec, { binary }: KeyColumnOptions, dialect: SqlDialect): void {
  if (spec.isExisting)
    throw new KeyflakeError(
      'UNSUPPORTED',
      'A column that the database numbers keeps its own builder. To hide it, write asPublic(serial().primaryKey(), { publicName }).',
    );
  if (spec.as === 'padded')
    throw invalidOption('as', spec.as, '"bigint", "string" or "number": the column is an integer');
  if (spec.inDatabase && dialect === 'sqlite')
    throw invalidOption('inDatabase', true, 'left out on SQLite, which cannot make keys');
  if (binary && (spec.type === 'integer' || spec.type === 'text'))
    throw invalidOption('binary', binary, `left out for a ${spec.kind} key`);
}

/** As drizzle-kit reads it back, so that it finds nothing to change. */
function sqlTypeOf(dialect: SqlDialect, key: StoredKey, isUnsigned: boolean): string {
  if (dialect === 'sqlite' && !key.isBinary) return key.type === 'integer' ? 'integer' : 'text';
  const { type, length } = columnTypeOf(dialect, key);
  if (length) return `${type}(${length})`;
  return isUnsigned && key.type === 'integer' ? `${type} unsigned` : type;
}

/** Makes the key optional in the insert's type. `withKeys` fills it in before Drizzle would call this. */
function notSetUp(): never {
  throw new KeyflakeError(
    'NOT_SET_UP',
    'This table has a keyflake key, but its database is not set up for keys. Wrap it: withKeys(drizzle(…)), with withKeys from "keyflake/drizzle".',
  );
}

/** drizzle-zod and its kin take any value at all for a column of the type "custom". */
function withDataType<Builder extends object>(builder: Builder): Builder {
  const { config } = builder as unknown as { config: { dataType: string; customTypeParams: object } };
  config.dataType = definitions.get(config.customTypeParams)?.form.as ?? config.dataType;
  return builder;
}

function pgColumn<Value>(choice: KeyChoice, options: KeyColumnOptions | undefined, isReference: boolean) {
  return withDataType(
    pgType<{ data: Value }>(columnType('postgres', choice, options, isReference))(options?.name ?? ''),
  );
}

/**
 * A PostgreSQL column that gets keys. `pgKey.ref` is a column that refers to one.
 *
 * @example
 * id: pgKey('snowflake').primaryKey(),
 * customerId: pgKey.ref('snowflake').references(() => customers.id),
 */
export function pgKey<const Choice extends KeyChoice>(choice: Choice, options?: KeyColumnOptions) {
  const { inDatabase, kind } = keySpec(choice, 'The key', true);
  const column = pgColumn<ValueOf<Choice>>(choice, options, false);
  return (inDatabase ? column.default(sql.raw(`keyflake_${kind}()`)) : column).$defaultFn(notSetUp);
}
pgKey.ref = <const Choice extends KeyChoice>(choice: Choice, options?: ReferenceOptions) =>
  pgColumn<ValueOf<Choice>>(choice, options, true);

function mysqlColumn<Value>(choice: KeyChoice, options: KeyColumnOptions | undefined, isReference: boolean) {
  return withDataType(
    mysqlType<{ data: Value }>(columnType('mysql', choice, options, isReference))(options?.name ?? ''),
  );
}

/** A MySQL column that gets keys. `mysqlKey.ref` is a column that refers to one. */
export function mysqlKey<const Choice extends KeyChoice>(choice: Choice, options?: KeyColumnOptions) {
  return mysqlColumn<ValueOf<Choice>>(choice, options, false).$defaultFn(notSetUp);
}
mysqlKey.ref = <const Choice extends KeyChoice>(choice: Choice, options?: ReferenceOptions) =>
  mysqlColumn<ValueOf<Choice>>(choice, options, true);

function sqliteColumn<Value>(choice: KeyChoice, options: KeyColumnOptions | undefined, isReference: boolean) {
  return withDataType(
    sqliteType<{ data: Value }>(columnType('sqlite', choice, options, isReference))(options?.name ?? ''),
  );
}

/** A SQLite column that gets keys. `sqliteKey.ref` is a column that refers to one. */
export function sqliteKey<const Choice extends KeyChoice>(choice: Choice, options?: KeyColumnOptions) {
  return sqliteColumn<ValueOf<Choice>>(choice, options, false).$defaultFn(notSetUp);
}
sqliteKey.ref = <const Choice extends KeyChoice>(choice: Choice, options?: ReferenceOptions) =>
  sqliteColumn<ValueOf<Choice>>(choice, options, true);
