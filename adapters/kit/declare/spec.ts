// Checks a user's choice of key.
import { headOf } from '../../../src/base32/type-id.js';
import { ulid } from '../../../src/base32/ulid.js';
import { KeyflakeError } from '../../../src/errors.js';
import { checkOptions } from '../../../src/input/known-options.js';
import { checkChoice, invalidOption } from '../../../src/input/options.js';
import { objectId } from '../../../src/object-id/generate.js';
import { uuidV1, uuidV6 } from '../../../src/uuid/gregorian.js';
import { uuidV4 } from '../../../src/uuid/v4.js';
import { uuidV7 } from '../../../src/uuid/v7.js';
import {
  type CommonChoice,
  type IntegerGenerator,
  KEY_FORMS,
  KEY_KINDS,
  type KeyChoice,
  type KeyForm,
  type KeyKind,
  LETTER_CASES,
  type LetterCase,
  type TextGenerator,
  type TicketChoice,
} from './choice.js';

/** The generators that need no database. */
export const LOCAL_GENERATORS = {
  uuidv7: uuidV7,
  uuidv4: uuidV4,
  uuidv6: uuidV6,
  uuidv1: uuidV1,
  objectid: objectId,
  ulid,
};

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
} & FactsOfKind;

/** What makes the keys, and of which `type` they are. */
type FactsOfKind =
  | { type: 'integer'; kind: 'snowflake' }
  | { type: 'integer'; kind: 'increment'; isWide: boolean; isExisting: true }
  | ({ type: 'integer'; kind: 'ticket' } & Omit<TicketChoice, 'scope'>)
  | { type: 'integer'; kind: 'custom'; generator: IntegerGenerator }
  | { type: 'text'; kind: 'function'; generator: TextGenerator }
  | { type: 'typeid'; kind: 'typeid'; prefix: string }
  | { type: 'uuid' | 'objectid' | 'ulid'; kind: keyof typeof LOCAL_GENERATORS; letterCase?: LetterCase };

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

/**
 * Checks a user's choice of key. `where` names it in errors. `takesPublic` says that the adapter's columns use
 * `publicSpelling`.
 *
 * @example
 * keySpec({ kind: 'ticket', strict: true }, 'The key of orders')
 */
export function keySpec(choice: KeyChoice, where: string, takesPublic = false): KeySpec {
  const options = asOptions(choice);
  const kind = kindOf(options, where);
  checkOptions(options, where, ['kind', 'generator', ...choiceOptionsOf(kind)]);
  const { generator, ...given } = options;
  const scope = scopeOf(options, where);
  const form = given.as === undefined ? undefined : checkChoice('as', given.as, [...KEY_FORMS, 'public']);
  if (form === 'public') checkMayBePublic(options, where, takesPublic);
  if (given.inDatabase) checkDatabaseCanMake(kind, form, where);
  const held = form === 'public' ? ({ as: 'string', isPublic: true } as const) : { as: form };
  return { ...given, ...held, scope, declaration: options, ...factsOfKind(kind, options) };
}

/** Undefined for a generator of the user's. */
function kindOf(options: Options, where: string): Options['kind'] {
  const { generator } = options;
  const isGenerator = typeof generator === 'function' || typeof generator?.nextBatch === 'function';
  if (options instanceof Promise || (generator && !isGenerator))
    throw invalidOption(
      where,
      generator ?? options,
      'the name of a generator, or a generator (await it first)',
    );
  return generator ? undefined : checkChoice(where, options.kind, [...KEY_KINDS, 'increment']);
}

function scopeOf({ scope }: Options, where: string): string[] {
  const names = [scope ?? []].flat();
  if (names.every((name) => typeof name === 'string')) return names;
  throw invalidOption(`The scope of ${where}`, scope, 'the name of a property, or a list of names');
}

function factsOfKind(kind: Options['kind'], { generator, type, prefix, letterCase }: Options): FactsOfKind {
  switch (kind) {
    case undefined:
      if (typeof generator === 'function') return { type: 'text', kind: 'function', generator };
      return { type: 'integer', kind: 'custom', generator: generator as IntegerGenerator };
    case 'increment': {
      const isWide = checkChoice('type', type ?? 'int', ['int', 'integer', 'bigint']) === 'bigint';
      return { type: 'integer', kind, isWide, isExisting: true };
    }
    case 'snowflake':
    case 'ticket':
      return { type: 'integer', kind };
    case 'typeid':
      return { type: kind, kind, prefix: headOf(prefix).slice(0, -1) };
    case 'ulid':
      return { type: kind, kind, letterCase: checkChoice('letterCase', letterCase ?? 'upper', LETTER_CASES) };
    case 'objectid':
      return { type: kind, kind };
    default:
      return { type: 'uuid', kind };
  }
}

function checkDatabaseCanMake(kind: Options['kind'], form: Options['as'], where: string): void {
  if ((kind === 'snowflake' || kind === 'uuidv7') && form !== 'padded') return;
  const what = kind === 'ticket' ? 'tickets, which processes take in blocks' : 'this kind of key';
  throw new KeyflakeError(
    'UNSUPPORTED',
    `${where} has inDatabase, but the database cannot make ${what}. Choose "snowflake" or "uuidv7".`,
  );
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
