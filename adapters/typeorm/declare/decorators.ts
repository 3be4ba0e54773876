// The decorators that declare a key, and `keyColumn` for an `EntitySchema`.
import { Column, type ColumnOptions, type EntitySchemaColumnOptions } from 'typeorm';
import {
  type CommonChoice,
  checkOptions,
  choiceOptionsOf,
  type IntegerGenerator,
  invalidOption,
  type KeyChoice,
  type KeySpec,
  keySpec,
  type TicketChoice,
} from '../../kit/index.js';
import { namesInt } from '../../sql/column-types.js';
import { hookTypeorm } from '../patches/hooks.js';
import { markAsKey } from './column-spec.js';

const COLUMN_OPTIONS = [
  'name',
  'nullable',
  'unique',
  'select',
  'comment',
  'transformer',
  'unsigned',
  'primaryKeyConstraintName',
  'length',
] as const;
/** Passed on to TypeORM, though a key has little use for them. */
const RARE_COLUMN_OPTIONS = [
  'update',
  'insert',
  'default',
  'charset',
  'collation',
  'foreignKeyConstraintName',
  'width',
  'zerofill',
];

/** The options of a key's column. Those that it shares with `@Column()` mean the same. */
export interface KeyColumnOptions
  extends Pick<ColumnOptions, (typeof COLUMN_OPTIONS)[number]>,
    Omit<CommonChoice, 'as'> {
  /** Default true. Several primary columns make a composite key. */
  primary?: boolean;
  /** The type of the property. Default "string"; "bigint" and "number" are for snowflakes and tickets. */
  as?: 'string' | 'bigint' | 'number' | 'public';
  /** The type of the column. Default: "bigint" for tickets, and a 32-bit integer for "increment". */
  type?: 'bigint' | 'int' | 'integer';
  /** "increment" on PostgreSQL: the column is an identity, as with `@PrimaryGeneratedColumn('identity')`. */
  generatedIdentity?: 'ALWAYS' | 'BY DEFAULT';
  /** Sets the key before `@BeforeInsert` listeners run. */
  early?: boolean;
  /** UUIDs and ObjectIds: store bytes rather than text. The property is a string either way. */
  binary?: boolean;
  /** Binary UUIDs: the order of MySQL's `UUID_TO_BIN(x, 1)`. */
  swapTime?: boolean;
}

/** The options of `@SnowflakeId()` and `@TicketId()`. */
export type IntegerKeyOptions = Omit<KeyColumnOptions, 'binary' | 'swapTime'> & {
  /** Used in place of the data source's own. */
  generator?: IntegerGenerator;
};

/** The options of `@UuidId()` and `@ObjectIdKey()`. */
export type TextKeyOptions = Omit<KeyColumnOptions, 'as' | 'type' | 'unsigned'> & { as?: 'public' };

/**
 * A key's column, for an `EntitySchema`.
 *
 * @example
 * new EntitySchema({ name: 'Order', columns: { id: keyColumn('snowflake') } });
 */
export function keyColumn(
  choice: KeyChoice,
  options?: KeyColumnOptions & TicketChoice,
): EntitySchemaColumnOptions {
  return columnOptions(choice, options, []);
}

/** `alsoKnown` are the options that a decorator has read itself. */
function columnOptions(
  choice: KeyChoice,
  options: (KeyColumnOptions & TicketChoice) | undefined,
  alsoKnown: string[],
): EntitySchemaColumnOptions {
  const { kind } = keySpec(choice, 'The key', true);
  const forChoice = choiceOptionsOf(kind);
  const given = checkOptions(options, `A ${kind} column`, [
    ...alsoKnown,
    ...['primary', 'early', 'binary', 'swapTime', ...(kind === 'increment' ? ['generatedIdentity'] : [])],
    ...new Set(['type', ...forChoice, ...COLUMN_OPTIONS, ...RARE_COLUMN_OPTIONS]),
  ]);
  const {
    binary = false,
    swapTime = false,
    primary = true,
    early = false,
    type,
    transformer,
    ...rest
  } = given;
  const entries = Object.entries(rest).filter(([, value]) => value !== undefined);
  const part = (isChoice: boolean) =>
    Object.fromEntries(entries.filter(([name]) => forChoice.includes(name) === isChoice));
  const spec = keySpec(
    { ...choiceAsObject(choice), ...part(true), ...(kind === 'increment' && type && { type }) } as KeyChoice,
    'The key',
    true,
  );
  if (spec.as === 'padded')
    throw invalidOption('as', spec.as, '"string", "bigint" or "number": the column is an integer');
  if (spec.isPublic && transformer)
    throw invalidOption('transformer', transformer, 'left out for a public key');
  const isInt = spec.kind === 'increment' ? !spec.isWide : spec.type === 'integer' && namesInt(type);
  const hasFixedWidth = spec.type !== 'integer' && spec.type !== 'text';
  hookTypeorm();
  const transformers = [transformer ?? []].flat();
  return {
    ...part(false),
    ...(given.unique && { unique: true }),
    ...(spec.isExisting && {
      generated: (given.generatedIdentity ? 'identity' : 'increment') as 'increment',
    }),
    primary,
    type: provisionalType(spec, isInt),
    transformer: markAsKey({
      ...spec,
      binary: binary && hasFixedWidth,
      swapTime,
      early,
      isInt,
      transformers,
    }),
  };
}

/** One that every driver accepts. Each data source puts in its own. */
function provisionalType({ type }: KeySpec, isInt: boolean) {
  if (type !== 'integer') return String;
  return isInt ? 'int' : 'bigint';
}

function choiceAsObject(choice: KeyChoice) {
  if (typeof choice === 'string') return { kind: choice };
  return typeof choice === 'function' || 'nextBatch' in choice ? { generator: choice } : choice;
}

/**
 * A property that holds any kind of key. "increment" takes the place of `@PrimaryGeneratedColumn()`.
 *
 * @example
 * @KeyColumn('increment', { as: 'public', publicName: 'User' }) id!: PublicId<'User'>;
 */
export function KeyColumn(choice: KeyChoice, options?: KeyColumnOptions & TicketChoice): PropertyDecorator {
  return Column(keyColumn(choice, options) as ColumnOptions);
}

/**
 * A property that gets snowflakes: 64-bit keys in the order of time.
 *
 * @example
 * @SnowflakeId() id!: string;
 */
export function SnowflakeId(options?: IntegerKeyOptions): PropertyDecorator {
  const { generator, ...column } = asObject(options);
  return Column(columnOptions(generator ?? 'snowflake', column, ['generator']) as ColumnOptions);
}

/**
 * A property that gets tickets: 1, 2, 3 from a counter in the database.
 *
 * @example
 * @TicketId({ primary: false, scope: 'tenantId', gapless: true }) number!: string;
 */
export function TicketId(options?: IntegerKeyOptions & TicketChoice): PropertyDecorator {
  const { generator, ...column } = asObject(options);
  return Column(columnOptions(generator ?? 'ticket', column, ['generator']) as ColumnOptions);
}

/** A property that gets UUIDs, by default of version 7. */
export function UuidId(options?: TextKeyOptions & { version?: 1 | 4 | 6 | 7 }): PropertyDecorator {
  const { version = 7, ...column } = asObject(options);
  return Column(columnOptions(`uuidv${version}`, column, ['version']) as ColumnOptions);
}

/** A property that gets ObjectIds. Also exported as `ObjectId`, which is the name of MongoDB's class too. */
export function ObjectIdKey(options?: Omit<TextKeyOptions, 'swapTime'>): PropertyDecorator {
  return KeyColumn('objectid', options);
}

function asObject<T extends object>(options: T | undefined): Partial<T> {
  if (typeof options === 'string') throw invalidOption('The options of a key', options, 'an object');
  return options ?? {};
}
