// Turns the keys of one field into public ids, and back.
import { KeyflakeError } from '../../src/errors.js';
import { createPublicIds } from '../../src/public-id/public-ids.js';
import { headOfIds, invalidPublicId } from '../../src/public-id/refusal.js';
import { uuidFromBytes, uuidToBytes } from '../../src/uuid/text.js';
import type { KeyField } from '../kit/declare/field.js';
import type { Key } from '../kit/declare/key-types.js';
import { noteRawKeys } from '../kit/sources/test-hook.js';
import { publicNameOf } from './names.js';
import { entryIn, type PublicIdSettings, settingsOf } from './settings.js';

export interface Cipher {
  /** What every id matches, with its prefix. */
  pattern: string;
  encodeAll(keys: Key[]): string[];
  tryDecode(text: unknown): Key | undefined;
  /** The error for a value that `tryDecode` does not take. `where` names its place. */
  refusal(where: string, value: unknown): KeyflakeError;
}

const knownCiphers = new WeakMap<PublicIdSettings, WeakMap<KeyField, Cipher>>();

/** `fallback` serves a key that has no settings of its own. */
export function cipherOf(field: KeyField, fallback?: PublicIdSettings): Cipher {
  const settings = settingsOf(field) ?? fallback;
  if (!settings) {
    throw new KeyflakeError(
      'NOT_SET_UP',
      `${field.label} has no public ids. Add publicIds: { secret } to the options where its key is set up.`,
    );
  }
  const ciphers = knownCiphers.get(settings) ?? new WeakMap<KeyField, Cipher>();
  const cipher = ciphers.get(field) ?? newCipher(field, settings);
  knownCiphers.set(settings, ciphers.set(field, cipher));
  return cipher;
}

function newCipher(field: KeyField, { secret, previousSecrets, prefixes }: PublicIdSettings): Cipher {
  const { type } = field.spec;
  if (type === 'text') {
    throw new KeyflakeError(
      'UNSUPPORTED',
      `${field.label} comes from a function of yours, so it has no public id. If its keys leak nothing, show them with { generator, publicName: false }.`,
    );
  }
  const entity = publicNameOf(field);
  const prefix = entryIn(prefixes, entity);
  const form = { entity, head: headOfIds(prefix), length: type === 'integer' ? 22 : 32 };

  // ULIDs and TypeIDs have the 128 bits of a UUID, and are encrypted as one.
  const isBase32 = type === 'ulid' || type === 'typeid';
  const kind = isBase32 ? 'uuid' : type === 'integer' ? 'snowflake' : type;
  const ids = createPublicIds({ entity, kind, secret, previousSecrets, prefix });

  return {
    pattern: `^${form.head}[A-Za-z0-9_-]{${form.length}}$`,
    encodeAll(keys) {
      noteRawKeys(field, keys);
      return ids.encodeAll(isBase32 ? keys.map((key) => uuidFromBytes(field.toBytes(key))) : keys);
    },
    tryDecode(text) {
      const decoded = ids.tryDecode(text);
      if (decoded === undefined) return undefined;
      const key = isBase32 ? field.parse(uuidToBytes(`${decoded}`)) : decoded;
      noteRawKeys(field, [key]);
      return key;
    },
    refusal: (where, value) => invalidPublicId(where, value, form, prefixes),
  };
}
