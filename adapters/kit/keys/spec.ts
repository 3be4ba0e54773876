import { headOf } from '../../../src/base32/type-id.js';
import { ulid } from '../../../src/base32/ulid.js';
import { KeyflakeError } from '../../../src/errors.js';
import type { IntegerId } from '../../../src/input/integer-id.js';
import { checkOptions } from '../../../src/input/known-options.js';
import { checkChoice, invalidOption } from '../../../src/input/options.js';
import { objectId } from '../../../src/object-id/generate.js';
import type { SnowflakeLayout } from '../../../src/snowflake/layout.js';
import { uuidV1, uuidV6 } from '../../../src/uuid/gregorian.js';
import { uuidV4 } from '../../../src/uuid/v4.js';
import { uuidV7 } from '../../../src/uuid/v7.js';

/** The generators that need no database. */
export const LOCAL_GENERATORS = {
  uuidv7: uuidV7,
  uuidv4: uuidV4,
  uuidv6: uuidV6,
  uuidv1: uuidV1,
  objectid: objectId,
  ulid,
};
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
const KEY_FORMS = ['string', 'bigint', 'number', 'padded'] as const;

const LETTER_CASES = ['upper', 'lower'] as const;

type LetterCase = (typeof LETTER_CASES)[number];
export type KeyKind = (typeof KEY_KINDS)[number];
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

export interface CommonChoice {
  /** `public` is the key's public id, on TypeORM and Drizzle. */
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
  nextBatch(count: number): bigint[] | Promise<bigint[]>;
  nextBatchAsync?(count: number): Promise<bigint[]>;
  /** Only a generator of snowflakes has one. */
  readonly layout?: SnowflakeLayout;
}

/** Any other maker of text keys, such as `nanoid`. It is given no argument. */
export type TextGenerator = () => string | Promise<string>;

/** How a user names a generator to an adapter. */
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

/** A choice, checked. */
export type KeySpec = Omit<CommonChoice, 'as'> & {
  as?: KeyForm;
  /** The property is a string, and holds the public id. */
  isPublic?: boolean;
  /** The database or the library makes the keys, and keyflake only hides them. */
  isExisting?: boolean;
  /** The same object for all the tables that share one declaration. */
  declaration: object;
  scope: readonly string[];
} & (
    | { type: 'integer'; kind: 'snowflake' }
    | { type: 'integer'; kind: 'increment'; isWide: boolean }
    | ({ type: 'integer'; kind: 'ticket' } & Omit<TicketChoice, 'scope'>)
    | { type: 'integer'; kind: 'custom'; generator: IntegerGenerator }
    | { type: 'text'; kind: 'function'; generator: TextGenerator }
    | { type: 'typeid'; kind: 'typeid'; prefix: string }
    | { type: 'uuid' | 'objectid' | 'ulid'; kind: keyof typeof LOCAL_GENERATORS; letterCase?: LetterCase }
  );

const OPTIONS_OF_KINDS: Record<string, string[]> = {
  ticket: ['counter', 'strict', 'startAbove', 'jump', 'scope', 'gapless', 'unique'],
  snowflake: ['ordered', 'lease.layout'],
  increment: ['type'],
  custom: ['ordered'],
  typeid: ['prefix'],
  ulid: ['letterCase'],
};

/** The names of the options that a kind of key takes. */
export const choiceOptionsOf = (kind = 'custom') => [
  'as',
  'publicName',
  'inDatabase',
  ...(OPTIONS_OF_KINDS[kind] ?? []),
];

type Options = CommonChoice &
  TicketChoice & {
    kind?: KeyKind | 'increment';
    type?: string;
    prefix?: string;
    letterCase?: LetterCase;
    generator?: IntegerGenerator | TextGenerator;
  };

/** `where` names the choice in errors. `takesPublic` says that the adapter's columns use `publicSpelling`. */
export function keySpec(choice: KeyChoice, where: string, takesPublic = false): KeySpec {
  const options = asOptions(choice);
  const { generator, ...given } = options;
  const isGenerator = typeof generator === 'function' || typeof generator?.nextBatch === 'function';
  if (options instanceof Promise || (generator && !isGenerator))
    throw invalidOption(
      where,
      generator ?? options,
      'the name of a generator, or a generator (await it first)',
    );
  const kind = generator ? undefined : checkChoice(where, options.kind, [...KEY_KINDS, 'increment']);
  const isTicket = kind === 'ticket';
  checkOptions(options, where, ['kind', 'generator', ...choiceOptionsOf(kind)]);
  const scope = isTicket ? [given.scope ?? []].flat() : [];
  if (scope.some((name) => typeof name !== 'string'))
    throw invalidOption(`The scope of ${where}`, given.scope, 'the name of a property, or a list of names');
  const form = given.as === undefined ? undefined : checkChoice('as', given.as, [...KEY_FORMS, 'public']);
  const as = form === 'public' ? 'string' : form;
  if (form === 'public') checkMayBePublic(options, where, takesPublic);
  if (given.inDatabase && ((kind !== 'snowflake' && kind !== 'uuidv7') || as === 'padded')) {
    const what = isTicket ? 'tickets, which processes take in blocks' : 'this kind of key';
    throw new KeyflakeError(
      'UNSUPPORTED',
      `${where} has inDatabase, but the database cannot make ${what}. Choose "snowflake" or "uuidv7".`,
    );
  }
  const common = { ...given, scope, as, declaration: options, ...(form === 'public' && { isPublic: true }) };
  if (typeof generator === 'function') return { ...common, type: 'text', kind: 'function', generator };
  if (!kind) return { ...common, type: 'integer', kind: 'custom', generator: generator as IntegerGenerator };
  if (kind === 'increment') {
    const isWide = checkChoice('type', given.type ?? 'int', ['int', 'integer', 'bigint']) === 'bigint';
    return { ...common, type: 'integer', kind, isWide, isExisting: true };
  }
  if (kind === 'snowflake' || kind === 'ticket') return { ...common, type: 'integer', kind };
  if (kind === 'typeid') return { ...common, type: kind, kind, prefix: headOf(given.prefix).slice(0, -1) };
  if (kind === 'ulid')
    return {
      ...common,
      type: kind,
      kind,
      letterCase: checkChoice('letterCase', given.letterCase ?? 'upper', LETTER_CASES),
    };
  return { ...common, type: kind === 'objectid' ? kind : 'uuid', kind };
}

export const makesSnowflakes = (spec: KeySpec) =>
  spec.kind === 'snowflake' || (spec.kind === 'custom' && spec.generator.layout !== undefined);

/** Whether the key is padded where it is stored as text. A snowflake is, since it would otherwise sort wrongly one day. */
export const isPaddedInText = (spec: KeySpec) =>
  spec.as === 'padded' || (makesSnowflakes(spec) && spec.ordered !== false);

function checkMayBePublic({ generator, publicName }: Options, where: string, takesPublic: boolean): void {
  if (!takesPublic)
    throw new KeyflakeError(
      'UNSUPPORTED',
      `${where} has as: "public", but this library does not pass every value through its column. Use toPublic and fromPublic, with publicIds: { secret }.`,
    );
  if (publicName === false || typeof generator === 'function')
    throw invalidOption(`The "as" of ${where}`, 'public', 'left out for a key that has no public id');
}

function asOptions(choice: KeyChoice): Options {
  if (typeof choice === 'function') return { generator: choice };
  if (typeof choice !== 'object' || choice === null) return { kind: choice };
  return 'nextBatch' in choice ? { generator: choice } : choice;
}
