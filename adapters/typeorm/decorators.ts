import { Column, type ColumnOptions, type EntitySchemaColumnOptions } from 'typeorm';
import { checkChoice } from '../../src/input/options.js';
import {
  type IntegerGenerator,
  type KeyChoice,
  type KeyKind,
  keySpec,
  type TicketChoice,
} from '../kit/key-spec.js';
import { markAsKey } from './column-mapping.js';

export interface KeyColumnOptions
  extends Pick<ColumnOptions, 'name' | 'nullable' | 'unique' | 'select' | 'comment'> {
  /** Default true. Several primary columns make a composite key. */
  primary?: boolean;
  /** Snowflakes and tickets: the type of the property. Default "string". */
  as?: 'string' | 'bigint';
  /** UUIDs and ObjectIds: store bytes rather than text. The property is a string either way. */
  binary?: boolean;
  /** Binary UUIDs: the order of MySQL's `UUID_TO_BIN(x, 1)`. */
  swapTime?: boolean;
}

type IntegerOptions = Omit<KeyColumnOptions, 'binary' | 'swapTime'> & {
  /** Used in place of the data source's own. */
  generator?: IntegerGenerator;
};

/** A column definition for an `EntitySchema`. */
export function keyColumn(choice: KeyChoice, options: KeyColumnOptions = {}): EntitySchemaColumnOptions {
  const { as = 'string', binary = false, swapTime = false, primary = true, ...column } = options;
  const spec = keySpec(choice, 'The key');
  const asBigInt = checkChoice('as', as, ['string', 'bigint']) === 'bigint';
  // The type is a stand-in that every driver accepts; each data source puts in its own.
  return { ...column, primary, type: 'bigint', transformer: markAsKey({ spec, asBigInt, binary, swapTime }) };
}

export function SnowflakeId({ generator, ...options }: IntegerOptions = {}): PropertyDecorator {
  return decorate(generator ?? 'snowflake', options);
}

export function TicketId(options: IntegerOptions & TicketChoice = {}): PropertyDecorator {
  const { generator, counter, strict, startAbove, jump, ...column } = options;
  return decorate(generator ?? { kind: 'ticket', counter, strict, startAbove, jump }, column);
}

export function UuidId(
  options: Omit<KeyColumnOptions, 'as'> & { version?: 1 | 4 | 6 | 7 } = {},
): PropertyDecorator {
  const { version = 7, ...column } = options;
  return decorate(`uuidv${version}` satisfies KeyKind, column);
}

export function ObjectId(options: Omit<KeyColumnOptions, 'as' | 'swapTime'> = {}): PropertyDecorator {
  return decorate('objectid', options);
}

function decorate(choice: KeyChoice, options: KeyColumnOptions): PropertyDecorator {
  return Column(keyColumn(choice, options) as ColumnOptions);
}
