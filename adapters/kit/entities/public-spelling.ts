// For `as: "public"`: the column encrypts what it reads and decrypts what it is given, so the program holds no raw key.
import { KeyflakeError } from '../../../src/errors.js';
import type { KeyField } from '../keys/field.js';
import type { Key } from '../keys/types.js';
import { type Codec, codecOf, notAPublicId } from './public-codec.js';

export interface PublicSpelling {
  wrap(stored: unknown): unknown;
  /** Throws INVALID_PUBLIC_ID. */
  unwrap(given: unknown): unknown;
  /** The key, if this is one of its public ids. */
  tryUnwrap(given: unknown): Key | undefined;
  /** Tells of the stored integers that are about to be read, best in that order. It only saves time. */
  expect(stored: unknown[]): void;
  /** The public id of one of those. */
  expected(stored: unknown): string | undefined;
}

const MIN_AHEAD = 8;

/** A column converts one value at a time, and a call into the cipher costs four times what one more id in it does. */
class EncodedAhead {
  private next = 0;
  private byKey?: Map<unknown, string | undefined>;

  constructor(
    private readonly keys: unknown[],
    private readonly ids: string[],
  ) {}

  take(key: unknown): string | undefined {
    if (key === this.keys[this.next]) return this.ids[this.next++];
    if (typeof key !== 'string') return undefined;
    this.byKey ??= new Map(this.keys.map((each, at) => [each, this.ids[at]]));
    return this.byKey.get(key);
  }
}

/** `fieldOf` is not called until a key is converted, so a schema loads with no secret. */
export function publicSpelling(fieldOf: () => KeyField): PublicSpelling {
  let known: { field: KeyField; codec: Codec } | undefined;
  function current() {
    const field = fieldOf();
    if (known?.field !== field) known = { field, codec: codecOf(field, undefined) };
    return known;
  }
  const tryUnwrap = (given: unknown) => current().codec.tryDecodeAll([given])[0];

  let ahead: EncodedAhead | undefined;

  return {
    tryUnwrap,
    expected: (stored) => ahead?.take(stored),
    expect(stored) {
      const { field, codec } = current();
      const keys = stored.filter((each) => field.isPlainInteger(each));
      if (keys.length < MIN_AHEAD) return;
      ahead = new EncodedAhead(keys, codec.encodeAll(keys.map(BigInt)));
      setImmediate(() => {
        ahead = undefined;
      });
    },
    wrap(stored) {
      if (stored === null || stored === undefined) return stored;
      const { field, codec } = current();
      const key = field.spec.type === 'integer' ? (stored as Key) : field.parse(stored);
      if (key === stored) return codec.encode(key);
      throw new KeyflakeError(
        'KEY_TYPE_MISMATCH',
        `A key of ${field.label} is stored in another spelling than keyflake's, so its public id would not find the row. Put the stored keys in one letter case; "keyflake doctor" tells which.`,
      );
    },
    unwrap(given) {
      if (given === null || given === undefined || typeof given === 'function') return given;
      const key = tryUnwrap(given);
      if (key !== undefined) return key;
      throw notAPublicId('The given id', current().field);
    },
  };
}
