import type { IntegerId } from '../../src/input/integer-id.js';
import { checkChoice, invalidOption } from '../../src/input/options.js';
import { objectId } from '../../src/object-id/generate.js';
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

export type KeyKind = (typeof KEY_KINDS)[number];

export interface TicketChoice {
  /** Default `<table>.<column>`. */
  counter?: string;
  strict?: boolean;
  /** Tickets start above the table's largest key in any case. */
  startAbove?: IntegerId;
  /** How far the counter moves after the store has lost writes. Default: estimated from its use. */
  jump?: IntegerId;
}

/** What `createSnowflake`, `leaseSnowflake`, `createTickets` and `flickrTickets` return. */
export interface IntegerGenerator {
  nextBatch(count: number): bigint[] | Promise<bigint[]>;
  nextBatchAsync?(count: number): Promise<bigint[]>;
}

/** How a user names a generator to an adapter. */
export type KeyChoice = KeyKind | ({ kind: 'ticket' } & TicketChoice) | IntegerGenerator;

export type KeyType = 'integer' | 'uuid' | 'objectid';

export type KeySpec =
  | { type: 'integer'; kind: 'snowflake' }
  | ({ type: 'integer'; kind: 'ticket' } & TicketChoice)
  | { type: 'integer'; kind: 'custom'; generator: IntegerGenerator }
  | { type: 'uuid' | 'objectid'; kind: keyof typeof LOCAL_GENERATORS };

export function keySpec(choice: KeyChoice, where: string): KeySpec {
  if (typeof choice === 'object' && choice !== null) {
    if ('nextBatch' in choice) return { type: 'integer', kind: 'custom', generator: choice };
    if (choice.kind === 'ticket') return { ...choice, type: 'integer' };
    throw invalidOption(
      where,
      choice,
      'the name of a generator, { kind: "ticket" }, or a generator (await it first)',
    );
  }
  const kind = checkChoice(where, choice, KEY_KINDS);
  if (kind === 'snowflake' || kind === 'ticket') return { type: 'integer', kind };
  return { type: kind === 'objectid' ? 'objectid' : 'uuid', kind };
}
