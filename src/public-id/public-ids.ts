// `createPublicIds`: keys as encrypted text.
import { type IntegerId, parseIntegerId } from '../input/integer-id.js';
import { checkOptions } from '../input/known-options.js';
import { checkChoice, checkName, invalidOption } from '../input/options.js';
import { parseObjectId } from '../object-id/decode.js';
import { platform } from '../platform/node.js';
import { uuidFromBytes, uuidToBytes } from '../uuid/text.js';
import { keyWrap, viewOf, wrappedLength } from './key-wrap.js';
import { headOfIds, invalidPublicId } from './refusal.js';
import { deriveKey, type Secret } from './secrets.js';

const KINDS = ['snowflake', 'ticket', 'uuid', 'objectid'] as const;
type Kind = (typeof KINDS)[number];
type IntegerKind = 'snowflake' | 'ticket';

/** The options of `createPublicIds`. */
export interface PublicIdOptions<K extends Kind = Kind> {
  /** Each entity has its own key, so an order's id is refused as a user's. Renaming it changes every id. */
  entity: string;
  /** `snowflake` for any integer, `uuid` for 128 bits, or `objectid`. */
  kind: K;
  /** At least 32 random bytes or characters. */
  secret: Secret;
  /** Still decoded, no longer used to encode. */
  previousSecrets?: readonly Secret[];
  /** "ord" gives ids such as `ord_Zm9v…`. */
  prefix?: string;
}

type KeyInput<K> = K extends IntegerKind ? IntegerId : string | { toHexString(): string };
type KeyOutput<K> = K extends IntegerKind ? bigint : string;

/** Converts the keys of one entity to public ids, and back. */
export interface PublicIds<K extends Kind = Kind> {
  /** The public id of a key. It is the same each time. */
  encode(key: KeyInput<K>): string;
  /** Throws INVALID_PUBLIC_ID for anything that `encode` did not return. */
  decode(publicId: string): KeyOutput<K>;
  /** Like `decode`, but gives undefined, for a 404. */
  tryDecode(publicId: unknown): KeyOutput<K> | undefined;
  /** For lists. Snowflakes and tickets take one call into the cipher. */
  encodeAll(keys: readonly KeyInput<K>[]): string[];
  /** `tryDecode` for a list, in one call into the cipher. */
  tryDecodeAll(publicIds: readonly unknown[]): (KeyOutput<K> | undefined)[];
}

interface KeyBytes {
  family: string;
  length: number;
  /** Puts the keys end to end. */
  writeAll(keys: readonly unknown[], bytes: Uint8Array): void;
  read(bytes: Uint8Array, at: number): bigint | string;
}

const textOf = (key: unknown) =>
  ((key as { toHexString?(): string } | undefined)?.toHexString?.() ?? key) as string;

/** Reading takes one key at a time, and a view for each would cost more than the cipher does. */
const int64 = new DataView(new ArrayBuffer(8));

// Snowflakes and tickets share a family, so that public ids outlive a move from one to the other.
const INTEGER: KeyBytes = {
  family: 'int64',
  length: 8,
  writeAll(keys, bytes) {
    const view = viewOf(bytes);
    for (let index = 0; index < keys.length; index++)
      view.setBigUint64(index * 8, parseIntegerId(keys[index]));
  },
  read(bytes, at) {
    for (let byte = 0; byte < 8; byte++) int64.setUint8(byte, bytes[at + byte] as number);
    return int64.getBigUint64(0);
  },
};

const KEY_BYTES: Record<Kind, KeyBytes> = {
  snowflake: INTEGER,
  ticket: INTEGER,
  uuid: {
    family: 'uuid',
    length: 16,
    writeAll(keys, bytes) {
      for (const [index, key] of keys.entries()) bytes.set(uuidToBytes(textOf(key)), index * 16);
    },
    read: (bytes, at) => uuidFromBytes(bytes.subarray(at, at + 16)),
  },
  objectid: {
    family: 'objectid',
    length: 12,
    writeAll: (keys, bytes) =>
      bytes.set(platform.fromHex(keys.map((key) => parseObjectId(textOf(key))).join(''))),
    read: (bytes, at) => platform.toHex(bytes.subarray(at, at + 12)),
  },
};

/**
 * Turns the keys of one entity into strings that hide order and volume, and back.
 *
 * @example
 * const orderIds = createPublicIds({ entity: 'Order', kind: 'snowflake', prefix: 'ord', secret });
 * orderIds.decode(orderIds.encode(42n));
 */
export function createPublicIds<K extends Kind>(options: PublicIdOptions<K>): PublicIds<K> {
  checkOptions(options, 'createPublicIds()', ['entity', 'kind', 'secret', 'previousSecrets', 'prefix']);
  const entity = checkName('entity', options?.entity);
  const { family, length, writeAll, read } = KEY_BYTES[checkChoice('kind', options.kind, KINDS)];
  const prefix = headOfIds(options.prefix);
  const { previousSecrets = [] } = options;
  if (!Array.isArray(previousSecrets))
    throw invalidOption('previousSecrets', typeof previousSecrets, 'an array');
  const wrapFor = (secret: Secret) => keyWrap(deriveKey(secret, family, entity), length);
  const current = wrapFor(options.secret);
  const wraps = [current, ...previousSecrets.map(wrapFor)];
  const size = wrappedLength(length);
  // 16 bytes leave four spare bits in the last character; only zeros there are accepted.
  const body = size === 16 ? '[\\w-]{21}[AQgw]' : '[\\w-]{32}';
  const pattern = new RegExp(`^${prefix}${body}$`);
  const blank = 'A'.repeat(Math.ceil((size * 4) / 3));

  function encodeAll(keys: readonly unknown[]): string[] {
    const plain = platform.zeros(checkList(keys).length * length);
    writeAll(keys, plain);
    const [text, step] = [textOfAll(current.wrap(plain), size), Math.ceil(size / 3) * 4];
    return keys.map((_, index) => prefix + text.slice(index * step, index * step + blank.length));
  }

  function tryDecodeAll(publicIds: readonly unknown[]) {
    const isWellFormed = [...checkList(publicIds)].map(
      (text) => typeof text === 'string' && pattern.test(text),
    );
    const wrapped = bytesOf(
      isWellFormed.map((isRight, index) =>
        isRight ? (publicIds[index] as string).slice(prefix.length) : blank,
      ),
      size,
    );
    const keys: (bigint | string | undefined)[] = publicIds.map(() => undefined);
    for (const wrap of wraps) {
      if (keys.every((key, index) => key !== undefined || !isWellFormed[index])) break;
      const { plain, offsets } = wrap.unwrap(wrapped);
      offsets.forEach((at, index) => {
        if (at >= 0 && isWellFormed[index]) keys[index] ??= read(plain, at);
      });
    }
    return keys;
  }

  const tryDecode = (publicId: unknown) => tryDecodeAll([publicId])[0];

  function decode(publicId: string) {
    const key = tryDecode(publicId);
    if (key !== undefined) return key;
    throw invalidPublicId('This', publicId, { entity, head: prefix, length: blank.length });
  }

  const encode = (key: unknown) => encodeAll([key])[0];
  return { encode, decode, tryDecode, encodeAll, tryDecodeAll } as PublicIds<K>;
}

/** Encodes a whole list in one call. Each id is padded with zeros to end on a character. */
function textOfAll(wrapped: Uint8Array, size: number): string {
  if (size % 3 === 0 || wrapped.length === size) return platform.toBase64Url(wrapped, 0, wrapped.length);
  const padded = platform.zeros((wrapped.length / size) * (size + 2));
  const [source, target] = [viewOf(wrapped), viewOf(padded)];
  for (let from = 0, to = 0; from < wrapped.length; to += 2)
    for (const end = from + size; from < end; from += 4, to += 4)
      target.setInt32(to, source.getInt32(from, true), true);
  return platform.toBase64Url(padded, 0, padded.length);
}

/** Decodes a whole list in one call. 22 characters need two more to end on a byte, and those two bytes are dropped. */
function bytesOf(bodies: string[], size: number): Uint8Array {
  if (size % 3 === 0 || bodies.length === 1) return platform.fromBase64Url(bodies.join(''));
  const bytes = platform.fromBase64Url(bodies.join('AA'));
  for (let from = 0, to = 0; from < bytes.length; from += 2)
    for (const end = to + size; to < end; ) bytes[to++] = bytes[from++] as number;
  return bytes.subarray(0, bodies.length * size);
}

function checkList(list: readonly unknown[]): readonly unknown[] {
  if (Array.isArray(list)) return list;
  throw invalidOption('The list', list, 'an array');
}
