import { type Column, type SQL, sql } from 'drizzle-orm';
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
  releaseWide,
} from '../kit/index.js';
import type { SqlDialect } from '../stores/index.js';
import { customTypeOf } from './internals.js';
import { KeySlot } from './key-slots.js';

export interface KeyColumnOptions {
  /** In the database. Default: the property's. */
  name?: string;
  /** Tickets: the type of the column. Default "bigint". */
  type?: 'bigint' | 'int' | 'integer';
  /** The keys of a function: the length of the column. Default 255. */
  length?: number;
}

type IntegerChoice = 'snowflake' | 'ticket' | IntegerGenerator;

/** The type of the property. */
type ValueOf<Choice> = Choice extends { as: 'number' }
  ? number
  : Choice extends { as: 'string' }
    ? string
    : Choice extends IntegerChoice | { kind: IntegerChoice } | { generator: IntegerGenerator }
      ? bigint
      : string;

/** What a column helper was told. */
export interface Definition {
  spec: KeySpec;
  form: { as: KeyCodec['spelling']['as']; max?: bigint };
  /** It holds the keys of another column, and gets none of its own. */
  isReference: boolean;
}

const definitions = releaseWide('drizzle-columns', () => new WeakMap<object, Definition>());

/** Also for the aliases that Drizzle makes of a column. */
export function definitionOf(column: Column): Definition | undefined {
  return definitions.get(customTypeOf(column) ?? column);
}

function columnType<Value>(
  dialect: SqlDialect,
  choice: KeyChoice,
  given: KeyColumnOptions | undefined,
  isReference: boolean,
) {
  const spec = keySpec(choice, 'The key');
  const { type, length = 255 } = checkOptions(given, {
    of: `A ${spec.kind} column`,
    vital: ['name', 'type', 'length'],
  });
  if (spec.as === 'padded')
    throw invalidOption('as', spec.as, '"bigint", "string" or "number": the column is an integer');
  const isInt = /^int(eger)?$/i.test(`${type}`.trim());
  const form = {
    as: spec.as ?? (spec.type === 'integer' ? 'bigint' : 'string'),
    max: isInt ? 2n ** 31n - 1n : undefined,
  };
  const codec = new KeyCodec(spec, form, `A ${spec.kind} column`);
  const parameters = {
    dataType: () => sqlTypeOf(dialect, codec, isInt, length),
    // A placeholder's null is passed too before 1.0, and a slot from 1.0.
    toDriver: (value: Value) =>
      value === null || value instanceof KeySlot ? value : codec.toParameter(value, dialect),
    fromDriver: (value: unknown) => codec.read(value) as Value,
    // Drizzle 1.0 asks for this wherever a related row travels as JSON.
    forJsonSelect: spec.type === 'integer' ? (column: SQL) => asText(column, dialect) : undefined,
  };
  definitions.set(parameters, { spec, form, isReference });
  return parameters;
}

export const asText = (value: unknown, dialect: SqlDialect) =>
  sql`cast(${value} as ${sql.raw(dialect === 'mysql' ? 'char' : 'text')})`;

/** As drizzle-kit reads them back, so that it finds nothing to change. */
function sqlTypeOf(
  dialect: SqlDialect,
  { spec: { type }, width }: KeyCodec,
  isInt: boolean,
  length: number,
): string {
  if (dialect === 'sqlite') return type === 'integer' ? 'integer' : 'text';
  if (type === 'integer') return !isInt ? 'bigint' : dialect === 'mysql' ? 'int' : 'integer';
  if (type === 'uuid' && dialect === 'postgres') return 'uuid';
  return `varchar(${type === 'text' ? Number(length) : width.text})`;
}

/** Makes the key optional in the insert's type. `withKeys` fills it in before Drizzle would call this. */
function notSetUp(): never {
  throw new KeyflakeError(
    'NOT_SET_UP',
    'This table has a keyflake key, but its database is not set up for keys. Wrap it: withKeys(drizzle(…)), with withKeys from "keyflake/drizzle".',
  );
}

function pgColumn<Value>(choice: KeyChoice, options: KeyColumnOptions | undefined, isReference: boolean) {
  return pgType<{ data: Value }>(columnType('postgres', choice, options, isReference))(options?.name ?? '');
}

/** A PostgreSQL column that gets keys. `pgKey.ref` is a column that refers to one. */
export function pgKey<const Choice extends KeyChoice>(choice: Choice, options?: KeyColumnOptions) {
  return pgColumn<ValueOf<Choice>>(choice, options, false).$defaultFn(notSetUp);
}
pgKey.ref = <const Choice extends KeyChoice>(choice: Choice, options?: KeyColumnOptions) =>
  pgColumn<ValueOf<Choice>>(choice, options, true);

function mysqlColumn<Value>(choice: KeyChoice, options: KeyColumnOptions | undefined, isReference: boolean) {
  return mysqlType<{ data: Value }>(columnType('mysql', choice, options, isReference))(options?.name ?? '');
}

/** A MySQL column that gets keys. `mysqlKey.ref` is a column that refers to one. */
export function mysqlKey<const Choice extends KeyChoice>(choice: Choice, options?: KeyColumnOptions) {
  return mysqlColumn<ValueOf<Choice>>(choice, options, false).$defaultFn(notSetUp);
}
mysqlKey.ref = <const Choice extends KeyChoice>(choice: Choice, options?: KeyColumnOptions) =>
  mysqlColumn<ValueOf<Choice>>(choice, options, true);

function sqliteColumn<Value>(choice: KeyChoice, options: KeyColumnOptions | undefined, isReference: boolean) {
  return sqliteType<{ data: Value }>(columnType('sqlite', choice, options, isReference))(options?.name ?? '');
}

/** A SQLite column that gets keys. `sqliteKey.ref` is a column that refers to one. */
export function sqliteKey<const Choice extends KeyChoice>(choice: Choice, options?: KeyColumnOptions) {
  return sqliteColumn<ValueOf<Choice>>(choice, options, false).$defaultFn(notSetUp);
}
sqliteKey.ref = <const Choice extends KeyChoice>(choice: Choice, options?: KeyColumnOptions) =>
  sqliteColumn<ValueOf<Choice>>(choice, options, true);
