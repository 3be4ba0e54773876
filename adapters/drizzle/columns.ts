import { type Column, getTableColumns, type SQL, sql, type Table } from 'drizzle-orm';
import { customType as mysqlType } from 'drizzle-orm/mysql-core';
import { customType as pgType } from 'drizzle-orm/pg-core';
import { customType as sqliteType } from 'drizzle-orm/sqlite-core';
import {
  checkOptions,
  type IntegerGenerator,
  invalidOption,
  type KeyChoice,
  KeyCodec,
  type KeyField,
  KeyflakeError,
  type KeySpec,
  keySpec,
  type PublicId,
  type PublicIdSettings,
  type PublicSpelling,
  publicSpelling,
  releaseWide,
} from '../kit/index.js';
import type { SqlDialect } from '../stores/index.js';
import { identityOf } from './internals.js';
import { KeySlot } from './key-slots.js';
import { noteSent, publicColumns } from './public-state.js';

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

/** What a column helper was told. */
export interface Definition {
  spec: KeySpec;
  form: KeyCodec['spelling'] & { max?: bigint } & Partial<PublicSpelling>;
  /** It holds the keys of another column, and gets none of its own. */
  isReference: boolean;
  to?: () => Column;
  /** For a public key: the field whose ids it shows, from the database that uses it. */
  binding?: { field: KeyField; settings?: PublicIdSettings; isOpen(): boolean };
}

/** By a column's `customTypeParams` or, after `asPublic`, by its `config`. */
export const definitions = releaseWide('drizzle-columns', () => new WeakMap<object, Definition>());

/** Also for the aliases that Drizzle makes of a column. */
export function definitionOf(column: Column): Definition | undefined {
  return definitions.get(identityOf(column));
}

const knownTypes = new WeakMap<
  Table,
  { hasAny: boolean; hasText: boolean; hasPublic: boolean; publicId?: { name: string; column: Column } }
>();

/** Of a table's keys and foreign keys. */
export function keyTypesOf(table: Table) {
  const known = knownTypes.get(table);
  if (known) return known;
  const specs = Object.values<Column>(getTableColumns(table)).flatMap(
    (each) => definitionOf(each)?.spec ?? [],
  );
  const [name = '', column] =
    Object.entries<Column>(getTableColumns(table)).find(
      ([, each]) => each.primary && definitionOf(each)?.spec.isPublic,
    ) ?? [];
  const found = {
    hasAny: specs.length > 0,
    hasText: specs.some(({ type }) => type !== 'integer'),
    hasPublic: specs.some(({ isPublic }) => isPublic),
    publicId: column && { name, column },
  };
  knownTypes.set(table, found);
  return found;
}

function columnType<Value>(
  dialect: SqlDialect,
  choice: KeyChoice,
  given: ReferenceOptions | undefined,
  isReference: boolean,
) {
  const spec = keySpec(choice, 'The key', true);
  const {
    to,
    type,
    length = 255,
    unsigned,
    binary,
    swapTime,
  } = checkOptions(given, `A ${spec.kind} column`, [
    'name',
    'type',
    'length',
    'unsigned',
    'binary',
    'swapTime',
    ...(isReference ? ['to'] : []),
  ]);
  if (spec.isExisting)
    throw new KeyflakeError(
      'UNSUPPORTED',
      'A column that the database numbers keeps its own builder. To hide it, write asPublic(serial().primaryKey(), { publicName }).',
    );
  if (spec.as === 'padded')
    throw invalidOption('as', spec.as, '"bigint", "string" or "number": the column is an integer');
  if (spec.inDatabase && dialect === 'sqlite')
    throw invalidOption('inDatabase', true, 'left out on SQLite, which cannot make keys');
  const isInt = /^int(eger)?$/i.test(`${type}`.trim());
  if (binary && (spec.type === 'integer' || spec.type === 'text'))
    throw invalidOption('binary', binary, `left out for a ${spec.kind} key`);
  const isUnsigned = Boolean(unsigned) && dialect === 'mysql';
  const form: Definition['form'] = {
    as: spec.as ?? (spec.type === 'integer' ? 'bigint' : 'string'),
    max: isInt ? 2n ** (isUnsigned ? 32n : 31n) - 1n : undefined,
    isBinary: binary && !(spec.type === 'uuid' && dialect === 'postgres'),
    swapTime,
    ...(spec.isPublic && publicFormOf(() => definition)),
  };
  const codec = new KeyCodec(spec, form, `A ${spec.kind} column`);
  const definition: Definition = { spec, form, isReference, to };
  const parameters = {
    dataType: () => sqlTypeOf(dialect, codec, { isInt, isUnsigned, length }),
    ...convertersOf<Value>(definition, codec, dialect),
  };
  definitions.set(parameters, definition);
  return parameters;
}

export function publicFormOf(definition: () => Definition): PublicSpelling {
  publicColumns.exist = true;
  return publicSpelling(() => definition().binding?.field ?? publicNotSetUp());
}

/** What Drizzle asks of a custom type. */
export function convertersOf<Value>(definition: Definition, codec: KeyCodec, dialect: SqlDialect) {
  const { isPublic, type } = definition.spec;
  // Drizzle also passes a slot, and whatever a placeholder is given: null or, for mysql2's `in (?)`, a list.
  function toDriver(value: unknown): unknown {
    if (value === null || value === undefined || value instanceof KeySlot) return value;
    if (Array.isArray(value)) return value.map(toDriver);
    const stored = codec.toStored(value, dialect);
    if (isPublic) noteSent(stored, value);
    return stored;
  }
  const mayWait = isPublic && type === 'integer';
  return {
    toDriver,
    fromDriver: (value: unknown) =>
      (mayWait && publicColumns.areReadLater ? value : codec.read(value)) as Value,
    // Drizzle 1.0 asks for this wherever a related row travels as JSON.
    forJsonSelect: (column: SQL) => inJson(column, definition, dialect),
  };
}

export const asText = (value: unknown, dialect: SqlDialect) =>
  sql`cast(${value} as ${sql.raw(dialect === 'mysql' ? 'char' : 'text')})`;

/** A key as JSON can hold it. SQLite's takes no bytes, so they go as PostgreSQL would write them. */
export function inJson(value: unknown, { spec, form }: Definition, dialect: SqlDialect): SQL {
  if (spec.type === 'integer') return asText(value, dialect);
  return form.isBinary && dialect === 'sqlite' ? sql`'\\x' || nullif(hex(${value}), '')` : sql`${value}`;
}

/** As drizzle-kit reads them back, so that it finds nothing to change. */
function sqlTypeOf(
  dialect: SqlDialect,
  { spec: { type }, width, spelling }: KeyCodec,
  { isInt, isUnsigned, length }: { isInt: boolean; isUnsigned: boolean; length: number },
): string {
  if (spelling.isBinary)
    return { sqlite: 'blob', mysql: `binary(${width.bytes})`, postgres: 'bytea' }[dialect];
  if (dialect === 'sqlite') return type === 'integer' ? 'integer' : 'text';
  const int = dialect === 'mysql' ? 'int' : 'integer';
  if (type === 'integer') return (isInt ? int : 'bigint') + (isUnsigned ? ' unsigned' : '');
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

function publicNotSetUp(): never {
  throw new KeyflakeError(
    'NOT_SET_UP',
    'This column is public, but no database knows its table. Wrap the database, and give it the schema: withKeys(drizzle(…, { schema }), { publicIds }).',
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

/** A PostgreSQL column that gets keys. `pgKey.ref` is a column that refers to one. */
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
