import { KeyflakeError } from '../errors.js';
import { type IntegerId, parseIntegerId } from '../input/integer-id.js';
import { checkOptions } from '../input/known-options.js';
import { checkChoice, checkName, invalidOption } from '../input/options.js';
import { parseObjectId } from '../object-id/decode.js';
import { uuidFromBytes, uuidToBytes } from '../uuid/text.js';
import { keyWrap, wrappedLength } from './key-wrap.js';
import { deriveKey, type Secret } from './secrets.js';

const KINDS = ['snowflake', 'ticket', 'uuid', 'objectid'] as const;
type Kind = (typeof KINDS)[number];
type IntegerKind = 'snowflake' | 'ticket';

export interface PublicIdOptions<K extends Kind = Kind> {
  /** Each entity has its own key, so an order's id is refused as a user's. Renaming it changes every id. */
  entity: string;
  kind: K;
  /** At least 32 random bytes or characters. */
  secret: Secret;
  /** Still decoded, no longer used to encode. */
  previousSecrets?: readonly Secret[];
  /** "ord" gives ids such as `ord_Zm9v…`. */
  prefix?: string;
}

export interface PublicIds<K extends Kind = Kind> {
  encode(key: K extends IntegerKind ? IntegerId : string | { toHexString(): string }): string;
  /** Throws INVALID_PUBLIC_ID for anything that `encode` did not return. */
  decode(publicId: string): K extends IntegerKind ? bigint : string;
  /** Like `decode`, but gives undefined, for a 404. */
  tryDecode(publicId: unknown): (K extends IntegerKind ? bigint : string) | undefined;
}

interface KeyBytes {
  family: string;
  length: number;
  write(key: unknown): Buffer;
  read(bytes: Buffer): bigint | string;
}

const scratch = Buffer.alloc(8);
const textOf = (key: unknown) =>
  ((key as { toHexString?(): string } | undefined)?.toHexString?.() ?? key) as string;

// Snowflakes and tickets share a family, so that public ids outlive a move from one to the other.
const INTEGER: KeyBytes = {
  family: 'int64',
  length: 8,
  write(key) {
    scratch.writeBigUInt64BE(parseIntegerId(key));
    return scratch;
  },
  read: (bytes) => bytes.readBigUInt64BE(),
};

const KEY_BYTES: Record<Kind, KeyBytes> = {
  snowflake: INTEGER,
  ticket: INTEGER,
  uuid: { family: 'uuid', length: 16, write: (key) => uuidToBytes(textOf(key)), read: uuidFromBytes },
  objectid: {
    family: 'objectid',
    length: 12,
    write: (key) => Buffer.from(parseObjectId(textOf(key)), 'hex'),
    read: (bytes) => bytes.toString('hex'),
  },
};

/** Turns the keys of one entity into strings that hide order and volume, and back. */
export function createPublicIds<K extends Kind>(options: PublicIdOptions<K>): PublicIds<K> {
  checkOptions(options, {
    of: 'createPublicIds()',
    others: ['entity', 'kind', 'secret', 'previousSecrets', 'prefix'],
  });
  const entity = checkName('entity', options?.entity);
  const { family, length, write, read } = KEY_BYTES[checkChoice('kind', options.kind, KINDS)];
  const prefix = checkPrefix(options.prefix);
  const { previousSecrets = [] } = options;
  if (!Array.isArray(previousSecrets))
    throw invalidOption('previousSecrets', typeof previousSecrets, 'an array');
  const wrapFor = (secret: Secret) => keyWrap(deriveKey(secret, family, entity), length);
  const current = wrapFor(options.secret);
  const wraps = [current, ...previousSecrets.map(wrapFor)];
  const wrapped = Buffer.alloc(wrappedLength(length));
  // 16 bytes leave four spare bits in the last character; only zeros there are accepted.
  const body = wrapped.length === 16 ? '[\\w-]{21}[AQgw]' : '[\\w-]{32}';
  const spelling = new RegExp(`^${prefix}${body}$`);

  function tryDecode(publicId: unknown) {
    if (typeof publicId !== 'string' || !spelling.test(publicId)) return undefined;
    wrapped.write(publicId.slice(prefix.length), 'base64url');
    for (const wrap of wraps) {
      const plain = wrap.unwrap(wrapped);
      if (plain) return read(plain);
    }
    return undefined;
  }

  function decode(publicId: string) {
    const key = tryDecode(publicId);
    if (key !== undefined) return key;
    // One message for every cause, so that it tells a forger nothing.
    throw new KeyflakeError(
      'INVALID_PUBLIC_ID',
      `This is not a public id of "${entity}": it is cut or altered, or was made for another entity or secret. Copy it whole, with its letter case and no spaces.`,
    );
  }

  const encode = (key: unknown) => prefix + current.wrap(write(key)).toString('base64url');
  return { encode, decode, tryDecode } as PublicIds<K>;
}

function checkPrefix(prefix: string | undefined): string {
  if (prefix === undefined) return '';
  if (typeof prefix === 'string' && /^[a-z0-9]\w{0,31}$/i.test(prefix)) return prefix.replace(/_?$/, '_');
  throw invalidOption('prefix', prefix, '1 to 32 letters, digits or underscores');
}
