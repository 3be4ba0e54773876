import { KeyflakeError } from '../../../src/errors.js';
import { checkOptions } from '../../../src/input/known-options.js';
import { createPublicIds } from '../../../src/public-id/public-ids.js';
import type { Secret } from '../../../src/public-id/secrets.js';
import { uuidFromBytes, uuidToBytes } from '../../../src/uuid/text.js';
import type { KeyField } from '../keys/field.js';
import type { Key } from '../keys/types.js';

export interface PublicIdSettings {
  /** At least 32 random bytes or characters. */
  secret: Secret;
  /** Still decoded, no longer used to encode. */
  previousSecrets?: readonly Secret[];
  /** By public name: `{ Order: 'ord' }` gives ids such as `ord_Zm9v…`. */
  prefixes?: Record<string, string>;
  /** Makes an error, in place of a warning, of a value that might be a key and has no known place. */
  strict?: boolean;
}

/** Fails at set-up, not at the first response. */
export function checkPublicIdSettings(settings: PublicIdSettings): void {
  if (typeof settings !== 'object' || ArrayBuffer.isView(settings))
    throw new KeyflakeError('INVALID_OPTION', 'publicIds must be an object such as { secret }.');
  const known = ['secret', 'previousSecrets', 'prefixes', 'strict'];
  const { secret = '', previousSecrets, prefixes } = checkOptions(settings, 'publicIds', known);
  for (const prefix of [undefined, ...Object.values(prefixes ?? {})])
    createPublicIds({ entity: 'any', kind: 'snowflake', secret, previousSecrets, prefix });
}

/** Kept apart from the fields, so that logging one shows no secret. */
const ownSettings = new WeakMap<KeyField, PublicIdSettings | undefined>();
const knownCodecs = new WeakMap<PublicIdSettings, WeakMap<KeyField, Codec>>();

/** A key's own settings decide its strings, so that a foreign key shows the same one from any client. */
export function useSettings(field: KeyField, settings: PublicIdSettings | undefined): void {
  ownSettings.set(field, settings);
}

export const settingsOf = (field: KeyField) => ownSettings.get(field);

export const isShownAsIs = ({ spec }: KeyField) => spec.publicName === false;

export const publicNameOf = ({ spec, facts, label }: KeyField) =>
  spec.publicName || (facts.isId ? facts.entity : label);

/** One message for every cause, so that it tells a forger nothing. */
export const notAPublicId = (where: string, { facts }: KeyField) =>
  new KeyflakeError(
    'INVALID_PUBLIC_ID',
    `${where} is not a public id of ${facts.entity}: it is a raw key, or is cut or altered, or was made for another entity or secret.`,
  );

export function codecOf(field: KeyField, fallback: PublicIdSettings | undefined): Codec {
  const settings = settingsOf(field) ?? fallback;
  if (!settings) {
    throw new KeyflakeError(
      'NOT_SET_UP',
      `${field.label} has no public ids. Add publicIds: { secret } to the options where its key is set up.`,
    );
  }
  const codecs = knownCodecs.get(settings) ?? new WeakMap<KeyField, Codec>();
  const codec = codecs.get(field) ?? newCodec(field, settings);
  knownCodecs.set(settings, codecs.set(field, codec));
  return codec;
}

export interface Codec {
  /** What every id matches, with its prefix. */
  pattern: string;
  encode(key: Key): string;
  encodeAll(keys: Key[]): string[];
  tryDecodeAll(texts: unknown[]): (Key | undefined)[];
}

function newCodec(field: KeyField, { secret, previousSecrets, prefixes = {} }: PublicIdSettings): Codec {
  const entity = publicNameOf(field);
  const prefix = Object.hasOwn(prefixes, entity) ? prefixes[entity] : undefined;
  const options = { entity, secret, previousSecrets, prefix };
  const head = prefix?.replace(/_?$/, '_') ?? '';
  const pattern = `^${head}[A-Za-z0-9_-]{${field.spec.type === 'integer' ? 22 : 32}}$`;
  const { type } = field.spec;
  if (type === 'text') {
    throw new KeyflakeError(
      'UNSUPPORTED',
      `${field.label} comes from a function of yours, so it has no public id. If its keys leak nothing, show them with { generator, publicName: false }.`,
    );
  }
  if (type !== 'ulid' && type !== 'typeid')
    return { ...createPublicIds({ ...options, kind: type === 'integer' ? 'snowflake' : type }), pattern };
  // These have the 128 bits of a UUID.
  const uuids = createPublicIds({ ...options, kind: 'uuid' });
  return {
    pattern,
    encode: (key) => uuids.encode(uuidFromBytes(field.toBytes(key))),
    encodeAll: (keys) => uuids.encodeAll(keys.map((key) => uuidFromBytes(field.toBytes(key)))),
    tryDecodeAll: (texts) => uuids.tryDecodeAll(texts).map((uuid) => uuid && field.parse(uuidToBytes(uuid))),
  };
}
