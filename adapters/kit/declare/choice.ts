// How a user names a key to an adapter. spec.ts checks it.
import type { IntegerId } from '../../../src/input/integer-id.js';
import type { SnowflakeLayout } from '../../../src/snowflake/layout.js';

export const KEY_KINDS = [
  'snowflake',
  'uuidv7',
  'uuidv4',
  'uuidv6',
  'uuidv1',
  'objectid',
  'ticket',
  'ulid',
  'typeid',
] as const;
export const KEY_FORMS = ['string', 'bigint', 'number', 'padded'] as const;

export const LETTER_CASES = ['upper', 'lower'] as const;

export type LetterCase = (typeof LETTER_CASES)[number];
/** The name of a built-in generator. */
export type KeyKind = (typeof KEY_KINDS)[number];
/** The type of a key in a row. `padded` is text of 19 digits, which sorts as the integers do. */
export type KeyForm = (typeof KEY_FORMS)[number];

/** The options of `{ kind: 'ticket' }`. */
export interface TicketChoice {
  /** The counter's name. Columns with one name share their numbers. Default `<table>.<column>`. */
  counter?: string;
  /** Takes each ticket from the database, so that they ascend across processes. Default: true only with a `scope`. */
  strict?: boolean;
  /** The first ticket is above this, and above the table's largest key in any case. */
  startAbove?: IntegerId;
  /** How far the counter moves after the store has lost writes. Default: estimated from its use. */
  jump?: IntegerId;
  /** The property, or properties, whose value chooses the counter: `"tenantId"` numbers each tenant from 1. */
  scope?: string | readonly string[];
  /** Takes the number in the caller's transaction, so that a rollback gives it back. */
  gapless?: boolean;
  /** `false` allows a column that has no unique index, where nothing would stop a repeat. */
  unique?: boolean;
}

/** The database's own auto-increment, serial or identity. keyflake only hides it. */
export interface IncrementChoice {
  /** The column's type. Default: a 32-bit integer. */
  type?: 'int' | 'integer' | 'bigint';
}

/** The options that any kind of key takes. */
export interface CommonChoice {
  /** The type of the key in a row. `public` is its public id, on TypeORM and Drizzle. */
  as?: KeyForm | 'public';
  /** The name that its public ids are made under. Without it, `publicIds.prefixes` must name the entity. `false` shows the key as it is. */
  publicName?: string | false;
  /** Snowflakes and UUIDv7: the database has a default that gives a key to rows from other writers. */
  inDatabase?: boolean;
  /** Snowflakes: `false` says that nothing sorts or pages by this key, so new ones may sort below the stored ones. */
  ordered?: boolean;
}

/** What `createSnowflake`, `leaseSnowflake`, `createTickets` and `flickrTickets` return. */
export interface IntegerGenerator {
  /** That many keys, ascending. */
  nextBatch(count: number): bigint[] | Promise<bigint[]>;
  /** The same, waiting for a lease or the clock where it must. */
  nextBatchAsync?(count: number): Promise<bigint[]>;
  /** Only a generator of snowflakes has one. */
  readonly layout?: SnowflakeLayout;
}

/** Any other maker of text keys, such as `nanoid`. It is given no argument. */
export type TextGenerator = () => string | Promise<string>;

/**
 * A key, as an adapter is told of it: a kind's name, that name with options, or a generator of your own.
 *
 * @example
 * 'snowflake'
 * { kind: 'ticket', scope: 'tenantId', gapless: true }
 */
export type KeyChoice =
  | Exclude<KeyKind, 'typeid'>
  | 'increment'
  | IntegerGenerator
  | TextGenerator
  | (CommonChoice &
      (
        | ({ kind: 'ticket' } & TicketChoice)
        | ({ kind: 'increment' } & IncrementChoice)
        | { kind: 'typeid'; prefix: string }
        | { kind: 'ulid'; letterCase?: LetterCase }
        | { kind: Exclude<KeyKind, 'ticket' | 'typeid'> }
        | { generator: IntegerGenerator | TextGenerator }
      ));
