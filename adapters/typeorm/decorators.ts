import { Column, type ColumnOptions, type EntitySchemaColumnOptions } from 'typeorm';
import {
  type CommonChoice,
  checkOptions,
  type IntegerGenerator,
  invalidOption,
  type KeyChoice,
  keySpec,
  type TicketChoice,
} from '../kit/index.js';
import { markAsKey } from './definition.js';
import { hookTypeorm } from './hooks.js';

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
/** Passed on to TypeORM without a warning, though a key has little use for them. */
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
const TICKET_OPTIONS = ['counter', 'strict', 'startAbove', 'jump', 'scope', 'gapless'];
const COMMON_OPTIONS = ['as', 'publicName', 'inDatabase'];

export interface KeyColumnOptions
  extends Pick<ColumnOptions, (typeof COLUMN_OPTIONS)[number]>,
    Omit<CommonChoice, 'as'> {
  /** Default true. Several primary columns make a composite key. */
  primary?: boolean;
  /** The type of the property. Default "string"; "bigint" and "number" are for snowflakes and tickets. */
  as?: 'string' | 'bigint' | 'number' | 'public';
  /** Tickets: the type of the column. Default "bigint". */
  type?: 'bigint' | 'int' | 'integer';
  /** Sets the key before `@BeforeInsert` listeners run. */
  early?: boolean;
  /** UUIDs and ObjectIds: store bytes rather than text. The property is a string either way. */
  binary?: boolean;
  /** Binary UUIDs: the order of MySQL's `UUID_TO_BIN(x, 1)`. */
  swapTime?: boolean;
}

export type IntegerKeyOptions = Omit<KeyColumnOptions, 'binary' | 'swapTime'> & {
  /** Used in place of the data source's own. */
  generator?: IntegerGenerator;
};

export type TextKeyOptions = Omit<KeyColumnOptions, 'as' | 'type' | 'unsigned'> & { as?: 'public' };

/** A column definition for an `EntitySchema`. */
export function keyColumn(
  choice: KeyChoice,
  options?: KeyColumnOptions & TicketChoice,
): EntitySchemaColumnOptions {
  const { kind } = keySpec(choice, 'The key', true);
  const given = checkOptions(options, {
    of: `A ${kind} column`,
    vital: ['binary', 'swapTime', ...(kind === 'ticket' ? TICKET_OPTIONS : [])],
    others: ['primary', 'type', 'early', ...COMMON_OPTIONS, ...COLUMN_OPTIONS, ...RARE_COLUMN_OPTIONS],
    mistakes: {
      layout: 'lease.layout',
      workerId: 'lease.workerIds',
      startAt: 'startAbove',
      start: 'startAbove',
    },
  });
  const {
    binary = false,
    swapTime = false,
    primary = true,
    early = false,
    type,
    transformer,
    ...rest
  } = given;
  const forChoice = [...COMMON_OPTIONS, ...(kind === 'ticket' ? TICKET_OPTIONS : [])];
  const entries = Object.entries(rest).filter(([, value]) => value !== undefined);
  const part = (isChoice: boolean) =>
    Object.fromEntries(entries.filter(([name]) => forChoice.includes(name) === isChoice));
  const spec = keySpec({ ...choiceAsObject(choice), ...part(true) } as KeyChoice, 'The key', true);
  if (spec.as === 'padded')
    throw invalidOption('as', spec.as, '"string", "bigint" or "number": the column is an integer');
  if (spec.isPublic && transformer)
    throw invalidOption('transformer', transformer, 'left out for a public key');
  const isInt = spec.type === 'integer' && /^int(eger|4)?$/i.test(`${type}`.trim());
  hookTypeorm();
  // The type is a stand-in that every driver accepts; each data source puts in its own.
  const definition = { spec, binary, swapTime, early, isInt, transformers: [transformer ?? []].flat() };
  return {
    ...part(false),
    primary,
    type: spec.type === 'integer' ? 'bigint' : String,
    transformer: markAsKey(definition),
  };
}

function choiceAsObject(choice: KeyChoice) {
  if (typeof choice === 'string') return { kind: choice };
  return typeof choice === 'function' || 'nextBatch' in choice ? { generator: choice } : choice;
}

/** A property that holds any kind of key. */
export function KeyColumn(choice: KeyChoice, options?: KeyColumnOptions & TicketChoice): PropertyDecorator {
  return Column(keyColumn(choice, options) as ColumnOptions);
}

export function SnowflakeId(options?: IntegerKeyOptions): PropertyDecorator {
  const { generator, ...column } = asObject(options);
  return KeyColumn(generator ?? 'snowflake', column);
}

export function TicketId(options?: IntegerKeyOptions & TicketChoice): PropertyDecorator {
  const { generator, ...column } = asObject(options);
  return KeyColumn(generator ?? 'ticket', column);
}

export function UuidId(options?: TextKeyOptions & { version?: 1 | 4 | 6 | 7 }): PropertyDecorator {
  const { version = 7, ...column } = asObject(options);
  return KeyColumn(`uuidv${version}`, column);
}

/** Also exported as `ObjectId`, which is the name of MongoDB's class too. */
export function ObjectIdKey(options?: Omit<TextKeyOptions, 'swapTime'>): PropertyDecorator {
  return KeyColumn('objectid', options);
}

function asObject<T extends object>(options: T | undefined): Partial<T> {
  if (typeof options === 'string') throw invalidOption('The options of a key', options, 'an object');
  return options ?? {};
}
