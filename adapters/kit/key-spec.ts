import type { IntegerId } from '../../src/input/integer-id.js';
import { checkOptions } from '../../src/input/known-options.js';
import { checkChoice, invalidOption } from '../../src/input/options.js';
import { objectId } from '../../src/object-id/generate.js';
import { START_MISTAKES } from '../../src/ticket/tickets.js';
import { uuidV1, uuidV6 } from '../../src/uuid/gregorian.js';
import { uuidV4 } from '../../src/uuid/v4.js';
import { uuidV7 } from '../../src/uuid/v7.js';

/** The generators that need no database. */
export const LOCAL_GENERATORS = {
  uuidv7: uuidV7,
  uuidv4: uuidV4,
  uuidv6: uuidV6,
  uuidv1: uuidV1,
  objectid: objectId,
};
export const KEY_KINDS = ['snowflake', 'uuidv7', 'uuidv4', 'uuidv6', 'uuidv1', 'objectid', 'ticket'] as const;
export const KEY_FORMS = ['string', 'bigint', 'number', 'padded'] as const;

export type KeyKind = (typeof KEY_KINDS)[number];
export type KeyType = 'integer' | 'uuid' | 'objectid';
/** The type of a key in a row. `padded` is text of 19 digits, which sorts as the integers do. */
export type KeyForm = (typeof KEY_FORMS)[number];

export interface TicketChoice {
  /** Default `<table>.<column>`. */
  counter?: string;
  strict?: boolean;
  /** Tickets start above the table's largest key in any case. */
  startAbove?: IntegerId;
  /** How far the counter moves after the store has lost writes. Default: estimated from its use. */
  jump?: IntegerId;
}

export interface CommonChoice {
  as?: KeyForm;
  /** The name that its public ids are made under. Default: the entity's. `false` shows the key as it is. */
  publicName?: string | false;
}

/** What `createSnowflake`, `leaseSnowflake`, `createTickets` and `flickrTickets` return. */
export interface IntegerGenerator {
  nextBatch(count: number): bigint[] | Promise<bigint[]>;
  nextBatchAsync?(count: number): Promise<bigint[]>;
}

/** How a user names a generator to an adapter. */
export type KeyChoice =
  | KeyKind
  | IntegerGenerator
  | (CommonChoice &
      (
        | ({ kind: 'ticket' } & TicketChoice)
        | { kind: Exclude<KeyKind, 'ticket'> }
        | { generator: IntegerGenerator }
      ));

/** A choice, checked. */
export type KeySpec = CommonChoice &
  (
    | { type: 'integer'; kind: 'snowflake' }
    | ({ type: 'integer'; kind: 'ticket' } & TicketChoice)
    | { type: 'integer'; kind: 'custom'; generator: IntegerGenerator }
    | { type: 'uuid' | 'objectid'; kind: keyof typeof LOCAL_GENERATORS }
  );

export const TICKET_OPTIONS = ['counter', 'strict', 'startAbove', 'jump'] as const;
export const COMMON_OPTIONS = ['as', 'publicName'] as const;

/** `where` names the choice in errors. */
export function keySpec(choice: KeyChoice, where: string): KeySpec {
  if (typeof choice !== 'object' || choice === null) return specOf({ kind: choice }, where);
  return specOf('nextBatch' in choice ? { generator: choice } : choice, where);
}

type Options = CommonChoice & TicketChoice & { kind?: KeyKind; generator?: IntegerGenerator };

function specOf(options: Options, where: string): KeySpec {
  const { generator, ...given } = options;
  if (generator ? typeof generator.nextBatch !== 'function' : options instanceof Promise)
    throw invalidOption(
      where,
      generator ?? options,
      'the name of a generator, or a generator (await it first)',
    );
  const kind = generator ? 'custom' : checkChoice(where, options.kind, KEY_KINDS);
  checkOptions(options, {
    of: where,
    vital: kind === 'ticket' ? TICKET_OPTIONS : [],
    others: ['kind', 'generator', ...COMMON_OPTIONS],
    mistakes: kind === 'ticket' ? { ...START_MISTAKES, name: 'counter' } : { layout: 'lease.layout' },
  });
  const as = given.as === undefined ? undefined : checkChoice('as', given.as, KEY_FORMS);
  const common = { ...given, as };
  if (generator) return { ...common, type: 'integer', kind: 'custom', generator };
  if (kind === 'snowflake' || kind === 'ticket') return { ...common, type: 'integer', kind };
  return {
    ...common,
    type: kind === 'objectid' ? 'objectid' : 'uuid',
    kind: kind as keyof typeof LOCAL_GENERATORS,
  };
}

export function needsStore({ kind }: KeySpec): boolean {
  return kind === 'snowflake' || kind === 'ticket';
}
